import polars as pl

from pryless.triage.grouping import with_episodes


def test_patients_of_one_sitting_are_one_episode_unless_the_evidence_singles_one_out():
    rows = [("a", "first", 1, 0.0), ("a", "second", 1, 0.0), ("a", "relative", 1, 8.0), ("a", "later", 9, 0.0)]
    looks = pl.DataFrame([*rows, ("b", "first", 1, 0.0)], ["user", "patient", "day", "about_one"], orient="row")
    looks = looks.with_columns(about_many=0.0, risk=0.1, prior_risk=0.1, improper=pl.lit(None, pl.Boolean))
    episodes = with_episodes(looks).group_by("episode", maintain_order=True).agg("patient")
    assert episodes["patient"].to_list() == [["first", "second"], ["relative"], ["later"], ["first"]]
