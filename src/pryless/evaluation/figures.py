"""The paper's figures for one comparison."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.metrics import precision_recall_curve, roc_curve

from pryless.charts import Option, classifiers, groups
from pryless.evaluation.baselines import LOGISTIC
from pryless.evaluation.comparison import ALL, WITH_HISTORY, Comparison
from pryless.evaluation.labelled import Labelled
from pryless.evaluation.ladder import FULL
from pryless.models.collaborative import Columns, Options, train
from pryless.models.collaborative.model import unit_length

FILTER = "Collaborative filter"
MOST_GROUPS = 24
FAINT = 0.02  # the latent term's standard deviation, in logits


@dataclass
class Figure:
    title: str
    caption: str
    option: Option


def figures(result: Comparison) -> list[Figure]:
    return _of_scores(result) + _of_groups(result.labelled, result.seed)


def _of_scores(result: Comparison) -> list[Figure]:
    scored, rival, classes = result.subsets[ALL], LOGISTIC + WITH_HISTORY, result.labelled.class_names
    positive = result.labelled.positive[scored]
    shown = {FILTER: FULL, rival: rival, LOGISTIC: LOGISTIC}
    scores = {name: result.scores[model][scored] for name, model in shown.items() if model in result.scores}
    pair = {name: scores[name] for name in (rival, FILTER)}
    roc = {name: roc_curve(positive, values)[:2] for name, values in scores.items()}
    precision = {name: precision_recall_curve(positive, values)[1::-1] for name, values in scores.items()}
    return [
        Figure(
            "ROC curves",
            "All folds' held-out rows together. Nearer the top left is better; the diagonal is guessing.",
            classifiers.curves(roc, "False positive rate", "True positive rate", guessing=(0, 1)),
        ),
        Figure(
            "Precision and recall",
            "Nearer the top right is better; the level line is guessing.",
            classifiers.curves(precision, "Recall", "Precision", guessing=(float(positive.mean()),) * 2),
        ),
        *(
            Figure(
                f"Scores by class: {name.lower()}",
                "The share of each class in each band of scores. The less they overlap, the better.",
                classifiers.histogram(positive, values, classes),
            )
            for name, values in pair.items()
        ),
        Figure(
            "One model against the other",
            f"Each point is a row, of {classifiers.MOST_POINTS:,} at most, coloured by who is right at a score of 0.5.",
            classifiers.against(positive, pair),
        ),
        Figure(
            "Reliability",
            "On the diagonal, a score of 0.3 comes true three times in ten. Larger points hold more rows.",
            classifiers.reliability(positive, scores, classes[1]),
        ),
    ]


def _of_groups(table: Labelled, seed: int) -> list[Figure]:
    """As in the paper, from a model that knows only two groups, so that its vectors must carry their interplay."""
    columns = table.columns
    across, down = _axis(table, columns.user_side()), _axis(table, columns.patient_side())
    frame = pl.DataFrame({"user": table.text(across), "patient": table.text(down)})
    frame = frame.select(pl.all().replace("", "(missing)"))
    model = train(frame, table.positive, Columns(), Options(plain=True, seed=seed))
    users, patients = (
        frame.group_by(side).len().sort("len", side, descending=[True, False])[side].head(MOST_GROUPS)
        for side in frame.columns
    )
    grid = users.to_frame().join(patients.to_frame(), how="cross", maintain_order="left_right")
    rows = grid.join(frame.group_by(frame.columns).len(), on=frame.columns, how="left", maintain_order="left")["len"]
    shape = len(users), len(patients)
    risks, counts = expit(model.logits(grid)).reshape(shape), rows.fill_null(0).to_numpy().reshape(shape)
    labels = {across: users.to_list(), down: patients.to_list()}
    made = [
        Figure(
            f"Risk by {across} and {down}",
            f"The chance of {table.class_names[1]}, from a model of these two columns alone, fitted to all rows. "
            f"It shows the {MOST_GROUPS} commonest values at most. A cell with no rows is inferred from the others.",
            groups.heat_map(labels, risks, counts),
        )
    ]
    faint = model.terms(frame)["latent"].to_numpy().std() < FAINT
    caution = "These labels gave the vectors almost nothing to learn, so read no meaning into the ties." * faint.item()
    for side, (name, values) in zip(frame.columns, labels.items(), strict=True):
        known, vectors = model.vectors(side)
        directions = unit_length(vectors[[known.index(value) for value in values]])
        made.append(
            Figure(
                f"Latent similarity: {name}",
                "The strongest tenth of the ties in that model. Solid blue is alike, dashed red is opposite. "
                + (caution or "Some ties are always drawn, so with few labels they may be chance."),
                groups.similarity_graph(values, np.clip(directions @ directions.T, -1, 1)),
            )
        )
    return made


def _axis(table: Labelled, side: list[str]) -> str:
    """The group column whose number of values best suits a figure; the IDs if there is none."""
    return min(side[1:] or side, key=lambda name: abs(np.log(table.frame[name].n_unique() / MOST_GROUPS)))
