import copy
import gzip
import io
import json
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pairs import COLUMNS, camps_table, ward_table
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from pryless import CollaborativeFilter, Refusal
from pryless.models.collaborative import Model

FRAME, Y = ward_table()
LATER, LATER_Y = ward_table(seed=1)


@pytest.fixture(scope="module", params=[{}, {"plain": True}, {"loss": "square", "identities": False}], ids=str)
def fitted(request):
    return CollaborativeFilter(**COLUMNS, **request.param).fit(FRAME, Y)


@pytest.fixture
def model(fitted):
    return copy.deepcopy(fitted)


def held_out_auroc(model, table):
    frame, y = table
    return roc_auc_score(y[-2000:], model.fit(frame[:-2000], y[:-2000]).predict_proba(frame[-2000:])[:, 1])


def test_scores_are_accurate_and_calibrated(fitted):
    chances = fitted.predict_proba(LATER)[:, 1]
    assert roc_auc_score(LATER_Y, chances) > 0.77
    assert chances.mean() == pytest.approx(LATER_Y.mean(), abs=0.025)


def test_the_additions_earn_their_place():
    plain, blended, full = (
        log_loss(LATER_Y, CollaborativeFilter(**COLUMNS, **options).fit(FRAME, Y).predict_proba(LATER))
        for options in ({"plain": True}, {"trees": False}, {})
    )
    assert max(full, blended) < plain - 0.02


def test_labels_that_are_noise_give_no_false_confidence():
    noise, later_noise = np.random.default_rng(0).random((2, len(Y))) < 0.3
    chances = CollaborativeFilter(**COLUMNS).fit(FRAME, noise).predict_proba(LATER)
    assert log_loss(later_noise, chances) < 1.02 * log_loss(later_noise, np.full(len(Y), 0.3))


def test_latent_terms_recover_what_logistic_regression_cannot():
    linear = make_pipeline(OneHotEncoder(), LogisticRegression())
    assert held_out_auroc(linear, camps_table()) < 0.55
    assert held_out_auroc(CollaborativeFilter(plain=True, n_factors=0), camps_table()) < 0.55
    assert held_out_auroc(CollaborativeFilter(plain=True), camps_table()) > 0.87
    assert held_out_auroc(CollaborativeFilter(n_epochs=10), camps_table()) > 0.87


def test_a_context_has_its_own_interaction():
    table = camps_table(24_000, reversed_in_context=True)
    assert held_out_auroc(CollaborativeFilter(plain=True), table) < 0.7
    assert held_out_auroc(CollaborativeFilter(plain=True, context="relation"), table) > 0.85


def test_similar_ids_share_a_camp():
    model = CollaborativeFilter().fit(*camps_table())
    for similar in (model.similar_users(4), model.similar_patients("4")):
        assert [int(name) % 2 for name in similar["id"]] == [0] * 10
        assert "4" not in similar["id"] and similar["similarity"].is_sorted(descending=True)
    with pytest.raises(Refusal, match="hasn't seen"):
        model.similar_users("nobody")


def test_terms_sum_to_the_logit(model):
    model.partial_fit(LATER[:50].with_columns(user=pl.lit("new")), LATER_Y[:50])
    terms = model.explain(LATER)
    np.testing.assert_allclose(terms.sum_horizontal(), model.decision_function(LATER), atol=1e-9)
    assert {"base", "latent", "bias: role x ward", "feature: size"} <= set(terms.columns)
    assert ("trees" in terms.columns) != model.plain
    assert model.explain(LATER.to_pandas().iloc[7:9]).index.tolist() == [7, 8]


def test_unseen_ids_are_scored_from_their_groups_and_change_nothing(model):
    saved = model.model_.to_bytes()
    rows = pl.DataFrame({"role": ["role 0", "role 1"]}).with_columns(
        user=pl.lit("new"), patient=pl.lit("new"), ward=1, relation=pl.lit("none"), size=4000, flag=False
    )
    prying, other = model.decision_function(rows)
    assert prying > other + 1
    assert model.model_.to_bytes() == saved


def test_a_row_scores_the_same_alone_as_in_a_large_batch(fitted):
    batch = fitted.decision_function(pl.concat([LATER] * 4))
    np.testing.assert_allclose([fitted.decision_function(LATER[[row]])[0] for row in (0, 99)], batch[[7500, 7599]])
    assert fitted.predict_proba(LATER[:0]).shape == (0, 2)


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("plain", [False, True])
def test_partial_fit_learns_a_new_user_a_row_at_a_time(label, plain):
    model = CollaborativeFilter(**COLUMNS, plain=plain).fit(FRAME, Y)
    rows = LATER.filter(role="role 2").with_columns(user=pl.lit("new"))
    before, others = model.decision_function(rows[100:]), model.decision_function(LATER)
    for index in range(40):
        model.partial_fit(rows[[index]], [label])
    assert (model.decision_function(rows[100:]) - before).mean() * (2 * label - 1) > 0.4
    assert np.abs(model.decision_function(LATER) - others).mean() < 0.3


def test_partial_fit_comes_close_to_a_refit():
    frame, y = camps_table(10_000)
    known = frame["user"].to_numpy() < 100
    model = CollaborativeFilter().fit(frame.filter(known), y[known])
    new, new_y = frame.filter(~known), y[~known]
    model.partial_fit(new[:2000], new_y[:2000])
    assert roc_auc_score(new_y[2000:], model.decision_function(new[2000:])) > 0.85


def test_partial_fit_can_start_from_one_row():
    model = CollaborativeFilter(**COLUMNS).partial_fit(FRAME[:1], Y[:1])
    for first in range(1, len(Y), 100):
        model.partial_fit(FRAME[first : first + 100], Y[first : first + 100])
    assert roc_auc_score(LATER_Y, model.decision_function(LATER)) > 0.78


def test_the_seed_alone_decides_the_model():
    one, three, other = (
        CollaborativeFilter(**COLUMNS, n_jobs=threads, random_state=seed).fit(FRAME, Y).model_.to_bytes()
        for threads, seed in ((1, 5), (3, 5), (3, 6))
    )
    assert one == three != other


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.to_pandas(),
        lambda frame: frame.cast({"user": pl.Int128, "ward": pl.Decimal(10, 0)}),
        lambda frame: frame.cast({"user": pl.String, "ward": pl.Float64, "role": pl.Categorical}),
        lambda frame: frame.to_pandas().astype({"user": "Int64", "ward": str, "role": "category", "flag": "boolean"}),
        lambda frame: frame.to_pandas().assign(user=[str(v) if i % 2 else v for i, v in enumerate(frame["user"])]),
    ],
)
def test_a_column_s_type_does_not_change_who_is_meant(fitted, convert):
    assert np.array_equal(fitted.decision_function(convert(LATER)), fitted.decision_function(LATER))


def test_ids_that_differ_as_text_stay_apart():
    frame = pl.DataFrame({"user": ["7", "007", "NA", None] * 30, "patient": "p"})
    assert CollaborativeFilter().fit(frame, [1, 0, 1, 0] * 30).predict(frame[:4]).tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, ""])
def test_a_missing_group_is_a_group_of_its_own(missing):
    frame = pl.DataFrame({"role": [None, "a", "b", "c"] * 25})
    model = CollaborativeFilter(user_groups=["role"], identities=False).fit(frame, [1, 0, 0, 0] * 25)
    assert model.predict(pd.DataFrame({"role": [missing, "unseen"]}, dtype=object)).tolist() == [1, 0]


def test_rows_of_no_weight_leave_no_trace():
    weights = np.append(np.ones(500), np.zeros(500))
    weighted = CollaborativeFilter(**COLUMNS).fit(FRAME[:1000], Y[:1000], sample_weight=weights)
    without = CollaborativeFilter(**COLUMNS).fit(FRAME[:500], Y[:500])
    assert np.array_equal(weighted.decision_function(LATER), without.decision_function(LATER))


@pytest.mark.parametrize("plain", [False, True])
def test_weights_count_as_rows(plain):
    model = CollaborativeFilter(**COLUMNS, plain=plain).fit(FRAME, Y, sample_weight=1 + 3 * Y)
    predicted = np.average(model.predict_proba(FRAME)[:, 1], weights=1 + 3 * Y)
    assert predicted == pytest.approx(np.average(Y, weights=1 + 3 * Y), abs=0.03)


def test_it_follows_scikit_learn_s_conventions():
    names = np.array(["fine", "snoop"])[Y[:400]]
    pipeline = make_pipeline(CollaborativeFilter(**COLUMNS, plain=True))
    grid = GridSearchCV(pipeline, {"collaborativefilter__n_factors": [0, 2]}, scoring="roc_auc", cv=2)
    best = grid.fit(FRAME[:400].to_pandas(), names).best_estimator_[-1]
    assert grid.best_score_ > 0.7 and set(best.predict(LATER)) == {"fine", "snoop"}
    assert clone(best).get_params() == best.get_params()
    assert np.array_equal(pickle.loads(pickle.dumps(best)).predict_proba(LATER), best.predict_proba(LATER))
    with pytest.raises(NotFittedError):
        clone(best).predict(LATER)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("frame", "y", "weights", "message"),
    [
        (LATER.drop("ward"), LATER_Y, None, "'ward' is missing"),
        (LATER.with_columns(size=float("inf")), LATER_Y, None, "'size' .* row 1"),
        (LATER.with_columns(size=None), LATER_Y, None, "'size'"),
        (LATER.with_columns(size=pl.lit("big")), LATER_Y, None, "'size' is not numeric"),
        (LATER.with_columns(size=pl.lit(None, pl.Duration)), LATER_Y, None, "'size' holds times"),
        (LATER.to_pandas().assign(size=pd.Timestamp("2024-06-30")), LATER_Y, None, "'size' holds times"),
        (LATER.with_columns(pl.col("ward") + 2.0**60), LATER_Y, None, "'ward' holds long IDs as floats"),
        (LATER[:2], pd.Series([True, None], dtype="boolean"), None, "missing"),
        (LATER, LATER_Y[1:], None, "one label for each"),
        (LATER, np.arange(len(LATER)), None, "classes"),
        (LATER, np.where(LATER_Y, 1, np.nan), None, "missing|must be"),
        (LATER, LATER_Y, np.full(len(LATER), -1), "weight in row 1"),
        (LATER.to_numpy(), LATER_Y, None, "DataFrame.*set_output"),
    ],
)
def test_bad_input_is_refused_and_leaves_the_model(model, method, frame, y, weights, message):
    saved = model.model_.to_bytes()
    with pytest.raises(Refusal, match=message):
        getattr(model, method)(frame, y, sample_weight=weights)
    assert model.model_.to_bytes() == saved


def test_partial_fit_refuses_other_classes_than_the_model_s(model):
    with pytest.raises(Refusal, match="must be 0 or 1"):
        model.partial_fit(LATER[:2], [0, 1], classes=[0, 1, 2])


def test_a_switch_is_true_or_false_of_any_type():
    numpy, python = (CollaborativeFilter(**COLUMNS, identities=no).fit(FRAME[:99], Y[:99]) for no in (np.False_, False))
    assert numpy.model_.to_bytes() == python.model_.to_bytes()
    with pytest.raises(Refusal, match="plain must be True or False"):
        CollaborativeFilter(plain="no").fit(FRAME, Y)


def test_a_column_that_is_both_a_group_and_a_feature_has_terms_as_each():
    frame = FRAME.with_columns(ward=(pl.col("size") / 20).round())
    y = (frame["ward"] > 250) ^ (frame["role"] == "role 0")
    terms = CollaborativeFilter(**COLUMNS | {"features": ["ward"]}).fit(frame, y).explain(frame)
    assert {"bias: role x ward", "bias: role x ward (feature)"} <= set(terms.columns)


def peak_bytes(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_twenty_groups_cost_little_more_than_ten():
    """Their pairs are 3.5 times as many, and their triples 7 times."""
    rng = np.random.default_rng(0)
    frame = FRAME.with_columns(**{f"{side}{n}": rng.integers(3 + n, size=len(Y)) for side in "up" for n in range(10)})
    y = (frame["u1"] % 2 == frame["p3"] % 2).to_numpy() ^ (rng.random(len(Y)) < 0.1)
    ten, twenty = (
        CollaborativeFilter(
            user_groups=[f"u{n}" for n in range(count)], patient_groups=[f"p{n}" for n in range(count)], n_jobs=1
        )
        for count in (5, 10)
    )
    assert held_out_auroc(twenty, (frame, y)) > 0.85
    assert peak_bytes(lambda: twenty.fit(frame, y)) < 2 * peak_bytes(lambda: ten.fit(frame, y))
    assert len(twenty.shrinkage_) <= 22 + 64 + 6 and "u1 x p3" in twenty.shrinkage_
    assert len(twenty.model_.to_bytes()) < 2 * len(ten.model_.to_bytes())


def test_explaining_needs_little_more_memory_than_its_answer(model):
    frame = pl.concat([LATER] * 40)
    answer = model.set_params(n_jobs=1).explain(frame)
    assert answer.height == len(frame)
    assert peak_bytes(lambda: model.explain(frame)) < 2 * answer.estimated_size()


def test_fit_needs_both_classes():
    with pytest.raises(Refusal, match="two classes"):
        CollaborativeFilter().fit(FRAME, np.ones(len(Y)))
    with pytest.raises(Refusal, match="two classes"):
        CollaborativeFilter().fit(FRAME, Y, sample_weight=Y)


@given(
    st.integers(2, 300),
    st.integers(0, 10**6),
    st.sampled_from([0, 1e-30, 1, 1e30]),
    st.sampled_from([1e-6, 1, 1e9]),
    st.fixed_dictionaries(dict.fromkeys(("identities", "pooling", "group_pairs", "plain"), st.booleans())),
    st.sets(st.sampled_from(list(COLUMNS)), min_size=1),
)
def test_any_small_table_gives_chances_and_can_be_saved(rows, seed, unit, weight, options, parts):
    frame, y = ward_table(rows, seed)
    frame, y[:2] = frame.with_columns(pl.col("size") * unit), (0, 1)
    model = CollaborativeFilter(**{part: COLUMNS[part] for part in parts}, **options, n_epochs=3)
    model.fit(frame, y, sample_weight=np.full(rows, weight)).partial_fit(LATER[:5], LATER_Y[:5])
    logits = model.decision_function(LATER[:50])
    assert np.isfinite(logits).all()
    assert np.array_equal(Model.from_bytes(model.model_.to_bytes()).logits(LATER[:50]), logits)


def test_a_saved_model_scores_and_learns_as_before(model, tmp_path):
    model.partial_fit(LATER[:30], LATER_Y[:30]).save(tmp_path / "model")
    loaded = CollaborativeFilter.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert (tmp_path / "model").stat().st_mode & 0o077 == 0
    for each in (model, loaded):
        each.partial_fit(LATER[:99].with_columns(user=pl.lit("new")), LATER_Y[:99])
    assert np.array_equal(loaded.predict_proba(LATER), model.predict_proba(LATER))


def test_a_model_of_format_version_1_still_scores_the_same():
    """It was fitted to a simulated table, and has every kind of term."""
    model = Model.from_bytes(gzip.decompress(Path(__file__).with_name("version-1.npz.gz").read_bytes()))
    rows = pl.DataFrame(
        {
            "user": [3, 99],
            "patient": ["p1", "p7"],
            "role": ["role 0", "role 3"],
            "ward": [1, 2],
            "relation": "none",
            "size": [5900.0, 4200.0],
            "flag": [True, False],
        }
    )
    assert model.logits(rows).tolist() == pytest.approx([4.0928, -2.9157], abs=1e-3)


def resaved(data, **changes):
    file = io.BytesIO()
    np.savez(file, **dict(np.load(io.BytesIO(data))) | changes)
    return file.getvalue()


def test_a_damaged_file_is_refused(fitted, tmp_path):
    data = fitted.model_.to_bytes()
    arrays, middle = np.load(io.BytesIO(data)), data.index(b"vectors.npy") + 400
    for damaged in (
        b"",
        data[:-40],
        data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :],
        pickle.dumps(fitted),
        resaved(data, families=arrays["families"] + 100),
        resaved(data, biases=arrays["biases"][:-1]),
        resaved(data, vectors=arrays["vectors"] * np.nan),
    ):
        (tmp_path / "model").write_bytes(damaged)
        with pytest.raises(Refusal, match=r"model: .*damaged"):
            CollaborativeFilter.load(tmp_path / "model")
    header = json.dumps(json.loads(arrays["header"].tobytes()) | {"version": 2}).encode()
    with pytest.raises(Refusal, match="version 2"):
        Model.from_bytes(resaved(data, header=np.frombuffer(header, np.uint8)))


def test_the_core_loads_no_heavy_library():
    heavy = "{'sklearn', 'xgboost', 'django', 'duckdb', 'pandas'}"
    code = f"import sys, pryless.models.collaborative; print(*{heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


@pytest.mark.slow
def test_a_large_table_is_learned_in_memory_that_follows_its_pairs():
    rng = np.random.default_rng(0)
    user, patient = rng.integers(20_000, size=450_000), rng.integers(5_000, size=450_000)
    y = rng.random(len(user)) < np.where(user % 2 == patient % 2, 0.9, 0.1)
    model = CollaborativeFilter()
    assert held_out_auroc(model, (pl.DataFrame({"user": user, "patient": patient}), y)) > 0.87
    assert len(model.model_.to_bytes()) < 60 * len(user)
