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
SHAPES = (
    *((200, columns, columns) for columns in (2, 10, 50)),
    *((100_000, 2, 2), (50_000, 5, 5), (15_000, 10, 10), (50_000, 10, 3), (8_000, 50, 50), (30_000, 50, 4)),
)


def with_pykdtree(points, k):
    distance, index = (found[:, 1:] for found in KDTree(points).query(points, k=k + 1))
    density = 1 / np.maximum(distance, distance[:, -1][index]).mean(1)
    return density[index].mean(1) / density


def settled_ms(job):
    """After one call to warm up, the median of as many as fit in about a second."""
    job()
    times = [seconds(job, 1)]
    while sum(times) < 1 and len(times) < 200:
        times.append(seconds(job, 1))
    return 1000 * np.median(times)


def local_outlier_factors():
    """The points spread in a number of `directions`: real columns are seldom all independent."""
    heads = ("rows", "columns", "directions", "k", "pryless", "pykdtree", "scikit", "ratio")
    print("LOF, ms", "".join(f"{head:>11}" for head in heads), sep="\n")
    for rows, columns, directions in SHAPES:
        random = np.random.default_rng(columns)
        axes = np.linalg.qr(random.normal(size=(columns, columns)))[0][:directions]
        points = random.normal(size=(rows, directions)) @ axes
        for k in (1, 5, 20, 100):
            ours, tree = partial(LocalOutlierFactor(k).fit, points), partial(with_pykdtree, points, k)
            scikit = partial(ScikitLOF(k, n_jobs=-1 if rows > 1000 else 1).fit, points)
            times = [settled_ms(job) for job in (ours, tree, scikit)]
            cells = "".join(f"{each:11,}" for each in (rows, columns, directions, k, *np.round(times, 2)))
            print(f"{cells}{min(times[1:]) / times[0]:10.1f}x", flush=True)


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
