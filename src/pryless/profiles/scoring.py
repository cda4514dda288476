"""From a table of features to scores, priorities and what makes each outlier unusual."""

import numpy as np
import polars as pl

from pryless.errors import Refusal
from pryless.models.pairwise import PairwiseScores, pairwise_lof, weighted_pairs
from pryless.models.scaling import Scaler
from pryless.profiles.kinds import KINDS
from pryless.settings import FEATURES, Settings

DECIMALS = 3
"""Unrounded, floating-point noise makes identical points into neighbours 1e-17 apart, and scores reach 1e13."""
RESULTS = {"score": pl.Float64, "density": pl.Float64, "radius": pl.Float64, "unusual": pl.String}
COLUMNS = ("kind", "id", *FEATURES, "score", "density", "radius", "priority", "unusual")
_NOISE = 1e-9


def score_profiles(features: pl.DataFrame, kind: str, settings: Settings) -> pl.DataFrame:
    """Score the profiles of one kind, strangest first. With k or fewer, `unusual` says why there is no score."""
    features = features.drop("kind", *RESULTS, "priority", strict=False)
    scored = pl.concat(_scored(peers, kind, settings) for peers in _peer_groups(features, kind))
    return ranked(scored, kind, settings.threshold)


def ranked(scored: pl.DataFrame, kind: str, threshold: float) -> pl.DataFrame:
    score = pl.col("score")
    height = ((score - score.min()) / (score.max() - score.min())).fill_nan(1)
    priority = pl.when(score.is_null()).then(None).when(~is_outlier(threshold)).then(pl.lit("green"))
    for colour, floor in (("red", 0.75), ("orange", 0.5), ("yellow", 0.25)):
        priority = priority.when(height >= floor).then(pl.lit(colour))
    scored = scored.with_columns(kind=pl.lit(kind), priority=priority.otherwise(pl.lit("green")))
    return scored.select(*COLUMNS, pl.exclude(COLUMNS)).sort("score", "id", descending=[True, False], nulls_last=True)


def is_outlier(threshold: float) -> pl.Expr:
    """Exactly 2 only means sitting beside a crowd of identical IDs, and rounding must not tip that over."""
    return pl.col("score") > threshold * (1 + _NOISE)


def pair_scores(features: pl.DataFrame, kind: str, settings: Settings) -> pl.DataFrame:
    """The scores behind the mean: `id`, and a column such as `mean,std` for each pair of features."""
    names, tables = settings.features_of(kind), []
    for peers in _peer_groups(features, kind):
        if len(peers) > settings.neighbors:
            result = _pairwise(peers, kind, settings)
            pairs = {f"{names[a]},{names[b]}": row for (a, b), row in zip(result.pairs, result.by_pair, strict=True)}
            tables.append(pl.DataFrame({"id": peers["id"], **pairs}))
    return pl.concat(tables) if tables else features.select("id").clear()


def _peer_groups(features: pl.DataFrame, kind: str) -> list[pl.DataFrame]:
    within = kind in KINDS and KINDS[kind].within_subject and len(features)
    return features.partition_by("subject") if within else [features]


def _pairwise(features: pl.DataFrame, kind: str, settings: Settings) -> PairwiseScores:
    names = settings.features_of(kind)
    weights = [settings.feature_weights.get(name, 1.0) for name in names]
    try:
        weighted_pairs(len(names), weights)
    except ValueError as error:
        raise Refusal(str(error)) from None
    values = features.select(pl.col(names).cast(pl.Float64)).to_numpy(order="fortran")
    return pairwise_lof(Scaler.fit(values, settings.scaling, DECIMALS).apply(values), settings.neighbors, weights)


def _scored(features: pl.DataFrame, kind: str, settings: Settings) -> pl.DataFrame:
    if len(features) <= settings.neighbors:
        why = f"No score: it takes more than {settings.neighbors} to compare, and there are {len(features)}."
        return features.with_columns(
            pl.lit(why if name == "unusual" else None, t).alias(name) for name, t in RESULTS.items()
        )
    result = _pairwise(features, kind, settings)
    scored = features.hstack(pl.DataFrame(result.mean._asdict(), nan_to_null=True))
    outliers = scored.select(is_outlier(settings.threshold).arg_true()).to_series()
    unusual = pl.Series("unusual", dtype=pl.String).clear(len(scored))
    if len(outliers):
        unusual = unusual.scatter(outliers, _unusual(scored[outliers], outliers, result, settings.features_of(kind)))
    return scored.with_columns(unusual)


def _unusual(outliers: pl.DataFrame, rows: pl.Series, result: PairwiseScores, names: tuple[str, ...]) -> list[str]:
    """For each outlier, the two features whose pairs score highest, with their values."""
    member = np.array([[column in pair for pair in result.pairs] for column in range(len(names))])
    blame = member @ result.by_pair[:, rows.to_numpy()].astype(np.float64)  # exact, so that ties stay ties
    worst = np.argsort(-blame, axis=0, kind="stable")[:2].T
    return [
        ", ".join(
            f"{names[c]} {'unknown' if values[c] is None else format(round(values[c], 1), '.10g')}" for c in columns
        )
        for values, columns in zip(outliers.select(names).rows(), worst, strict=True)
    ]
