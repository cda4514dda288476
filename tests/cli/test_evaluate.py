from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pairs import ward_table

from pryless.errors import Refusal
from pryless.evaluation.reading import Request, read_labelled

CLEAN = "user,patient,role,size,time,label\n7,p1,nurse,1.5,2024-01-13 10:00,1\n007,p2,,-2,2024-01-02 09:00,0\n"
REQUEST = Request(user_groups=["role"], features=["size"])


def read(tmp_path, text, request=REQUEST):
    (tmp_path / "table.csv").write_text(text)
    return read_labelled(tmp_path / "table.csv", request)


def test_it_prints_the_table_and_writes_the_report(pryless):
    frame, y = ward_table(150)
    frame.with_columns(denied=y).drop("user").write_csv("table.csv")
    options = "--label DENIED --user-group role,relation --feature size --feature flag --folds 2 --table out.csv"
    result = pryless("evaluate", "table.csv", *options.split())
    assert "Logistic regression + history" in result.stdout and "not used: ward" in result.stderr
    assert "150 rows, of 8 users" in Path("evaluation.html").read_text("utf-8")
    assert pl.read_csv("out.csv").filter(subset="all", model="Logistic regression")["auroc"].item() > 0.7


@pytest.mark.parametrize("name", ["_rows", "len", "*"])
def test_a_group_can_have_any_name(pryless, name):
    frame, y = ward_table(40)
    pl.DataFrame({name: frame["role"], "patient": frame["patient"], "label": y}).write_csv("table.csv")
    pryless("evaluate", "table.csv", "--user-group", name, "--folds", 2)
    assert f"Risk by {name} and patient" in Path("evaluation.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("table.csv", "5 folds need"),
        ("table.csv -o table.csv", "report is HTML"),
        ("table.csv --table table.csv", "overwrite"),
        ("table.csv -o nowhere/report.html", "no folder"),
        ("table.csv --feature label", "holds the labels"),
        ("table.csv --context tie", "no column 'tie'"),
        ("--label label", "need a FILE"),
    ],
)
def test_refusals(pryless, arguments, message):
    Path("table.csv").write_text(CLEAN)
    assert message in pryless("evaluate", *arguments.split(), status=2).stderr
    assert Path("table.csv").read_text() == CLEAN and not Path("evaluation.html").exists()


def test_a_workspace_without_verdicts_is_told_what_is_needed(pryless):
    pryless("init")
    assert "at least 5 users" in pryless("evaluate", status=2).stderr


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Review of January\n\n" + CLEAN + "\n,,,,,\n",
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace("user,patient", "User ID, PATIENT")
        .replace("2024-01-13", "13/01/2024")
        .replace("2024-01-02", "02/01/2024"),
        CLEAN.replace(",1\n", ",Improper\n").replace(",0\n", ",proper\n"),
        CLEAN.replace(",1\n", ",YES\n").replace(",0\n", ",no\n"),
        CLEAN.replace(",0\n", ",-1\n"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    table = read(tmp_path, text)
    assert table.frame.rows() == [("7", "nurse", "p1", 1.5), ("007", None, "p2", -2.0)]
    assert table.positive.tolist() == [True, False] and np.argsort(table.times).tolist() == [1, 0]


def test_a_group_s_letter_case_does_not_split_it(tmp_path):
    assert read(tmp_path, CLEAN.replace("p2,,", "P1,NURSE,")).frame["role", "patient"].rows() == [
        ("nurse", "p1"),
        ("nurse", "P1"),
    ]


def test_the_positive_label_can_be_named(tmp_path):
    assert read(tmp_path, CLEAN, Request(positive="0")).positive.tolist() == [False, True]
    words = CLEAN.replace(",1\n", ",Snoop\n").replace(",0\n", ",work\n")
    assert read(tmp_path, words, Request(positive="snoop")).positive.tolist() == [True, False]
    with pytest.raises(Refusal, match="--positive"):
        read(tmp_path, words)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-2", "NaN", "row 3: column 'size'"),
        (",0\n", ",\n", "row 3: column 'label' is empty"),
        (",0\n", ",1\n", "two labels, but it has 1"),
        ("2024-01-02 09:00", "soon", "row 3: column 'time'"),
        (",0\n", ",0,extra\n", "row 3: it has 7 columns"),
    ],
)
def test_a_bad_row_is_named(tmp_path, old, new, message):
    with pytest.raises(Refusal, match=message):
        read(tmp_path, CLEAN.replace(old, new))
