"""The estimators on shapes of input that nothing was tuned to, each beside its peers. Part of `everything.py`."""

from functools import partial

import numpy as np
import pandas as pd
from collaborative_tables import simulate
from common import seconds
from lightfm import LightFM
from pykdtree.kdtree import KDTree
from scipy import sparse
from sklearn.neighbors import LocalOutlierFactor as ScikitLOF

from pryless import CollaborativeFilter, LocalOutlierFactor

THREADS = 2


def with_pykdtree(points, k):
    distance, index = (found[:, 1:] for found in KDTree(points).query(points, k=k + 1))
    density = 1 / np.maximum(distance, distance[:, -1][index]).mean(1)
    return density[index].mean(1) / density


def settled_ms(job):
    """After one call to warm up, the median of as many as fit in about a second."""
    return 1000 * seconds(job, min(max(int(1 / seconds(job, 1)), 1), 200))


def local_outlier_factors():
    print(f"{'LOF, ms':<10}{'rows':>8}{'columns':>9}{'k':>5}{'pryless':>10}{'pykdtree':>10}{'scikit':>10}{'ratio':>8}")
    for rows, columns in ((200, 2), (100_000, 2), (200, 10), (15_000, 10), (200, 50), (8_000, 50)):
        points = np.random.default_rng(columns).normal(size=(rows, columns))
        for k in (1, 5, 20, 100):
            ours, tree = partial(LocalOutlierFactor(k).fit, points), partial(with_pykdtree, points, k)
            scikit = partial(ScikitLOF(k, n_jobs=-1 if rows > 1000 else 1).fit, points)
            times = [settled_ms(job) for job in (ours, tree, scikit)]
            cells = "".join(f"{each:10.2f}" for each in times)
            print(f"{'':10}{rows:8,}{columns:9}{k:5}{cells}{min(times[1:]) / times[0]:7.1f}x", flush=True)


class PooledLightFM:
    """LightFM from a frame of text IDs. As in pryless, an ID's vector is the sum of its own and its groups'."""

    def __init__(self, user_groups, patient_groups):
        self.sides = {"user": user_groups, "patient": patient_groups}

    def fit(self, frame, y):
        self.ids, self.features, places = {}, {}, []
        for (side, groups), option in zip(self.sides.items(), ("user_features", "item_features"), strict=True):
            codes, self.ids[side] = frame[side].factorize()
            places.append(codes)
            if groups:
                people = frame[groups].iloc[np.unique(codes, return_index=True)[1]]
                members = pd.get_dummies(people, sparse=True, dtype=np.float32).sparse.to_coo()
                self.features[option] = sparse.hstack([sparse.identity(len(people)), members], "csr")
        self.model = LightFM(no_components=16, random_state=0)
        self.model.fit(sparse.coo_matrix((2.0 * y - 1, places)), epochs=10, num_threads=THREADS, **self.features)

    def predict_proba(self, frame):
        places = [ids.get_indexer(frame[side]).astype(np.int32) for side, ids in self.ids.items()]
        return self.model.predict(*places, num_threads=THREADS, **self.features)


def collaborative_filters():
    """`alike` is LightFM's own model. The default also tunes itself, and adds pairs of groups, histories and trees."""
    print(f"{'filter, ms':<16}{'rows':>10}{'groups':>8}{'LightFM':>10}{'alike':>10}{'':8}{'default':>10}")
    for rows in (1_000, 300_000):
        for levels in ((), (5, 8, 12, 20, 30, 40, 60, 90, 150, 300)):
            table = simulate(8, rows, rows // 20, rows // 10, 0.1, user_groups=levels, patient_groups=levels, latent=1)
            frame = table.frame.to_pandas()
            groups = {side: table.columns[side] for side in ("user_groups", "patient_groups")}
            ours = partial(CollaborativeFilter, **groups, n_factors=16, n_epochs=10, n_jobs=THREADS)
            models = PooledLightFM(**groups), ours(plain=True, group_pairs=False, shrinkage=1), ours()
            for job, given in (("fit", (frame, table.y)), ("predict_proba", (frame,))):
                theirs, *own = (settled_ms(partial(getattr(model, job), *given)) for model in models)
                cells = "".join(f"{each:10.1f}{theirs / each:7.1f}x" for each in own)
                print(f"{job:<16}{rows:10,}{2 * len(levels):8}{theirs:10.1f}{cells}", flush=True)
