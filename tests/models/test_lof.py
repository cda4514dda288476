import numpy as np
import obvious
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.neighbors import LocalOutlierFactor as ScikitLOF
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from pryless import LocalOutlierFactor, PairwiseLOF
from pryless.models import reference, strips

seeds = st.integers(0, 2**32 - 1)


def tied_points(seed, k, columns, most=90):
    """Few distinct values in some columns and a long tail in others, so ties and duplicates abound."""
    random = np.random.default_rng(seed)
    size = random.integers(k + 1, most)
    spreads = random.choice([0, 1, 3, 30], columns)
    return np.floor(random.exponential(1, (size, columns)) * spreads) / random.choice([1, 10])


@given(seeds, st.integers(1, 12), st.sampled_from([1, 2, 3, 5, 9, 30]))
def test_lof_equals_the_obvious_one(seed, k, columns):
    points = tied_points(seed, k, columns, most=150)
    model = LocalOutlierFactor(k).fit(points)
    assert_allclose([model.scores_, model.density_, model.radius_], obvious.lof(points, k), rtol=1e-9)


@given(seeds, st.integers(1, 8), st.integers(2, 4), st.sampled_from(["minmax", "zscore", "decimal"]))
def test_pairwise_lof_equals_the_obvious_one(seed, k, columns, scaling):
    points = tied_points(seed, k, columns)
    model = PairwiseLOF(k, scaling=scaling).fit(points)
    assert_allclose([model.scores_, model.density_, model.radius_], obvious.pairwise_lof(points, k, scaling), rtol=1e-8)


@pytest.mark.parametrize("strip", [0.01, 0.3, 100])
@pytest.mark.parametrize("k", [1, 5, 40])
def test_strips_of_any_size_agree_with_the_tree(monkeypatch, strip, k):
    monkeypatch.setattr(strips, "STRIP", strip)
    points = np.floor(np.random.default_rng(k).lognormal(3, 1, (3000, 2)))
    expected = LocalOutlierFactor(k, novelty=True).fit(obvious.scaled(points)).scores_
    assert_allclose(PairwiseLOF(k).fit(points).scores_, expected, rtol=1e-9)


@pytest.mark.parametrize(("directions", "by_tree"), [(2, True), (12, False)])
def test_many_columns_get_a_tree_only_where_it_prunes(monkeypatch, directions, by_tree):
    random = np.random.default_rng(7)
    points = random.normal(size=(4000, directions)) @ np.linalg.qr(random.normal(size=(12, 12)))[0][:directions]
    fitted, result = reference.Reference.fit(points, 5)
    assert (fitted.tree is not None) == by_tree
    monkeypatch.setattr(reference, "MOST_MEASURED", 0 if by_tree else 2)
    assert_allclose(reference.Reference.fit(points, 5)[1], result, rtol=1e-9)


@pytest.mark.parametrize("far", [1, 1e7, 1e30])
def test_the_screen_loses_no_neighbour_to_rounding(far):
    random = np.random.default_rng(6)
    points = random.integers(0, 3, (150, 12)) + far * random.integers(0, 2, (150, 1))
    assert_allclose(LocalOutlierFactor().fit(points).scores_, obvious.lof(points, 5)[0], rtol=1e-9)


@given(seeds, st.integers(1, 6), st.sampled_from([2, 12]))
def test_new_points_are_scored_against_the_fitted_ones(seed, k, columns):
    points, new = tied_points(seed, k, columns), tied_points(seed + 1, k, columns)
    model = LocalOutlierFactor(k, novelty=True).fit(points)
    assert_allclose(-model.score_samples(new), obvious.lof(points, k, new)[0], rtol=1e-9)


def test_pairwise_novelty_uses_the_fitted_scale():
    points = np.random.default_rng(0).normal(size=(60, 3)) * [1, 10, 100]
    new = np.array([[0, 0, 0], [9, 90, 900]])
    low, span = points.min(0), np.ptp(points, axis=0)
    fitted, placed = (points - low) / span, (new - low) / span
    expected = np.mean([obvious.lof(fitted[:, p], 5, placed[:, p])[0] for p in ([0, 1], [0, 2], [1, 2])], axis=0)
    model = PairwiseLOF(novelty=True).fit(points)
    assert_allclose(-model.score_samples(new), expected)
    assert model.predict(new).tolist() == [1, -1]


@pytest.mark.parametrize("estimator", [LocalOutlierFactor, PairwiseLOF])
def test_neither_row_order_nor_threads_change_a_bit(estimator):
    random = np.random.default_rng(1)
    points, order = np.floor(random.lognormal(2, 1, (900, 5))), random.permutation(900)
    assert_array_equal(estimator(n_jobs=1).fit(points).scores_[order], estimator(n_jobs=3).fit(points[order]).scores_)


def test_a_crowd_scores_one_and_its_neighbour_two():
    assert LocalOutlierFactor().fit([[20]] * 6 + [[21]]).scores_.tolist() == [1] * 6 + [2]


def test_without_ties_it_is_scikit_learns_lof():
    points = np.random.default_rng(2).normal(size=(500, 20))
    expected = -ScikitLOF(n_neighbors=20).fit(points).negative_outlier_factor_
    assert_allclose(LocalOutlierFactor(20).fit(points).scores_, expected, rtol=1e-7)


def test_a_missing_value_takes_its_columns_median():
    points = np.random.default_rng(3).normal(size=(30, 3))
    points[0, 1] = np.median(points[1:, 1])
    gapped = points.copy()
    gapped[0, 1] = np.nan
    assert_array_equal(PairwiseLOF().fit(gapped).scores_, PairwiseLOF().fit(points).scores_)


def test_a_column_of_no_weight_is_left_out():
    points = np.random.default_rng(4).normal(size=(40, 4))
    assert_allclose(
        PairwiseLOF(weights=[2, 0, 2, 2]).fit(points).scores_, PairwiseLOF().fit(points[:, [0, 2, 3]]).scores_
    )


@pytest.mark.parametrize(
    ("model", "points", "message"),
    [
        (LocalOutlierFactor(5), np.eye(5), "needs more rows"),
        (LocalOutlierFactor(0), np.eye(5), "n_neighbors"),
        (LocalOutlierFactor(1), [[0], [np.nan]], "NaN"),
        (LocalOutlierFactor(1), [[0], [1e200]], "too large"),
        (PairwiseLOF(1), [[0], [1]], "two or more columns"),
        (PairwiseLOF(1, scaling="log"), np.eye(3), "Unknown scaling"),
        (PairwiseLOF(1, weights=[1, 0, 0]), np.eye(3), "two above zero"),
    ],
)
def test_bad_input_is_named(model, points, message):
    with pytest.raises(ValueError, match=message):
        model.fit(points)


def test_it_works_in_a_pipeline():
    points = np.vstack([np.random.default_rng(5).uniform(size=(200, 2)), [[9, 9]]])
    assert make_pipeline(StandardScaler(), clone(LocalOutlierFactor(10))).fit_predict(points)[-1] == -1


@parametrize_with_checks(
    [LocalOutlierFactor(novelty=True, threshold=1.2), PairwiseLOF(novelty=True, threshold=1.2)],
    expected_failed_checks=lambda _: {"check_outliers_fit_predict": "predict takes each fitted row for a new one"},
)
def test_scikit_learns_conventions(estimator, check):
    check(estimator)
