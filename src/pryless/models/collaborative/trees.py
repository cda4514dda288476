"""The tree term: grown by XGBoost, then kept and run as plain arrays. Not in the paper."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from pryless.models.collaborative.descent import losses
from pryless.models.collaborative.inputs import Array
from pryless.models.compiled import kernel
from pryless.models.threads import in_threads

MOST_TREES = 100
ROUND = 10  # trees between looks at the held-out rows
HELD_FIFTHS = (3, 4)
DEEPEST = 5
LEAST_GAIN = 2.0  # in log likelihood on the held-out rows; less is what luck gives
LARGEST_SHARE = 0.9  # the other terms always have a say, as only they learn new IDs
SETTINGS = {
    "objective": "binary:logistic",
    "eta": 0.12,
    "lambda": 10,
    "max_bin": 64,
    "nthread": 1,
    "verbosity": 0,
}


@dataclass
class Forest:
    roots: Array
    nodes: Array  # the input to test, and the children below and from the threshold; a leaf is its own child
    values: Array  # a threshold, or a leaf's part of the logit

    def logits(self, inputs: Array) -> Array:
        logits, at = np.zeros(len(inputs)), np.empty(64, np.uint32)
        _walk(self.roots, self.nodes, self.values, np.ascontiguousarray(inputs, np.float32), at, logits)
        return logits


NO_FOREST = Forest(np.zeros(0, np.int32), np.zeros((0, 3), np.int32), np.zeros(0, np.float32))


def grow(
    inputs: Array, targets: Array, base: float, rival: Array, noise: float, seed: int, n_jobs: int | None
) -> tuple[Forest, float]:
    """Trees that add to `base`, and the share of the logit that they earn beside the logits `rival`.

    Two forests each hold out another fifth of the rows, and are averaged. Their leaves come scaled by the share.
    """
    import xgboost  # slow to import, and not needed to score

    rows_given, width = inputs.shape
    settings = SETTINGS | {
        "max_depth": int(np.clip(np.log(rows_given / 25) / np.log(4), 3, DEEPEST)),
        "colsample_bynode": min(2.5 / width**0.5, 0.6),
    }

    def boost(fifth: int) -> tuple[list[Any], Array, Array]:
        held = np.arange(len(inputs)) * 5 // len(inputs) == fifth
        labels, weights, offsets = targets[~held].T
        training = xgboost.DMatrix(inputs[~held], labels, weight=weights, base_margin=base + offsets, nthread=1)
        checking = xgboost.DMatrix(inputs[held], base_margin=np.full(held.sum(), base), nthread=1)
        booster = xgboost.Booster(settings | {"seed": (seed + fifth) % 2**31}, [training, checking])
        checks, lowest, count, best = targets[held], np.inf, 0, np.zeros(0)
        while count < MOST_TREES:
            for number in range(count, count + ROUND):
                booster.update(training, number)
            logits = booster.predict(checking, output_margin=True, validate_features=False)
            if (loss := losses(logits, checks, noise).sum(dtype=float)) >= lowest:
                break
            lowest, count, best = loss, count + ROUND, logits
        return exported(booster)[:count], np.flatnonzero(held), best

    trees, rows, logits = zip(*in_threads(boost, HELD_FIFTHS, n_jobs), strict=True)
    held, own = np.concatenate(rows), np.concatenate(logits)
    shares = np.linspace(0, LARGEST_SHARE, 10)
    loss = [losses((1 - share) * rival[held] + share * own, targets[held], noise).sum() for share in shares]
    if loss[0] - min(loss) < LEAST_GAIN:
        return NO_FOREST, 0.0
    share = float(shares[np.argmin(loss)])
    return flatten([tree for forest in trees for tree in forest], share / len(trees)), share


def exported(booster: Any) -> list[Any]:
    return list(json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"])


def flatten(trees: list[Any], scale: float) -> Forest:
    sizes = [len(tree["left_children"]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    tested, left, right, values = (
        np.concatenate([tree[key] for tree in trees])
        for key in ("split_indices", "left_children", "right_children", "split_conditions")
    )
    leaf, root = left < 0, np.repeat(roots, sizes)
    own = np.arange(len(leaf))
    nodes = np.where(leaf, [0 * own, own, own], [tested, left + root, right + root])
    return Forest(roots, np.ascontiguousarray(nodes.T, np.int32), np.where(leaf, values * scale, values).astype("f4"))


@kernel
def _walk(roots: Array, nodes: Array, values: Array, inputs: Array, at: Array, logits: Array) -> None:
    """Many rows go down a tree in step and without branching, so that their reads overlap."""
    for first in range(0, len(inputs), len(at)):
        block = inputs[first : first + len(at)]
        for root in roots:
            at[:] = root
            for _ in range(DEEPEST):
                for row in range(len(block)):
                    node = at[row]
                    at[row] = nodes[node, np.uint32(1 + (block[row, np.uint32(nodes[node, 0])] >= values[node]))]
            for row in range(len(block)):
                logits[first + row] += values[at[row]]
