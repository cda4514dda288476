"""Missing, patchy and untidy feeds."""

from datetime import timedelta

import pytest
from wards import DAYS, START, Hospital, add, day, look, own_record, raised, risk, shares

from pryless import triage
from pryless.store import Store


def standings(store, first, last):
    sql = "SELECT standing, count(*) FROM risks WHERE day BETWEEN $first AND $last GROUP BY 1"
    return dict(store.query(sql, first=day(first), last=day(last)).rows())


def test_an_untidy_feed_that_stops_early_is_reported_and_flags_nobody_for_it(tmp_path):
    hospital = Hospital()
    hospital.accesses.append(look("A1", own_record("A1"), 120))
    kept = hospital.encounters[: 60 * 12]
    overlapping = [visit | {"start": visit["start"].replace("08:00", "09:00")} for visit in kept[::5]]
    open_ended = [visit | {"end": None} if n % 7 == 0 else visit for n, visit in enumerate(kept)]
    hospital.encounters = [*open_ended, *overlapping, *overlapping, kept[0] | {"patient": "unknown"}]
    store = hospital.stored(tmp_path / "w")
    (note,) = triage.analyze(store).notes
    assert f" to {START + timedelta(DAYS - 1)}" in note
    assert any(f"from {START + timedelta(on)} " in note for on in range(54, 61))
    late = standings(store, 60, DAYS)
    assert late["unexplained"] == 1  # the own record, which needs no feed of visits
    assert 0 < late["can't tell"] < late["explained"] / 50
    assert standings(store, 0, 50)["unexplained"]
    assert triage.episodes(store).filter(triage.episodes(store)["risk"] > triage.HIGH)["user"].to_list() == ["A1"]


def test_feeds_with_other_ids_are_reported_and_the_log_alone_finds_the_teams(tmp_path):
    hospital = Hospital()
    hospital.accesses += [look("C1", hospital.inpatient("A", 70), on) for on in (70, 72, 78, 90)]
    for feed, column in ((hospital.staff, "user"), (hospital.patients, "patient"), (hospital.encounters, "patient")):
        for row in feed:
            row[column] = f"x{row[column]}"
    store = hospital.stored(tmp_path / "w")
    notes = triage.analyze(store).notes
    assert [feed for note in notes for feed in ("staff", "patients", "encounters") if f"{feed} feed" in note] == [
        "staff",
        "patients",
        "encounters",
    ]
    assert "unexplained" not in standings(store, 0, DAYS)
    assert triage.episodes(store)["user"][0] == "C1"
    assert len(raised(store)) < 15
    assert shares(store, "C1", hospital.inpatient("A", 70), 70)["care"] > 2


def test_encounters_of_other_dates_are_reported_as_that_and_not_as_other_ids(tmp_path):
    store = Store(tmp_path / "w")
    store.create()
    add(store, [look("a", n, n) for n in range(20)])
    add(store, [{"patient": f"p{n}", "start": "2023-01-01"} for n in range(20)], "encounters")
    (note,) = triage.analyze(store).notes
    assert "little or nothing from 2024-01-01 to 2024-01-20" in note


def test_a_household_is_known_through_another_spelling_of_its_postcode(tmp_path):
    store = Store(tmp_path / "w")
    store.create()
    postcodes = ["02134", "2134", "02134-1234", "90210"]
    add(store, [look("a", n, 0) for n in range(4)])
    add(store, [{"user": "a", "address": "1 Way", "postcode": "02134"}], "staff")
    homes = [{"patient": f"p{n}", "address": "1 Way", "postcode": code} for n, code in enumerate(postcodes)]
    add(store, homes, "patients")
    triage.analyze(store)
    assert ["household" in shares(store, "a", n, 0) for n in range(4)] == [True, True, True, False]


@pytest.mark.parametrize(
    "rows",
    [
        [look("a", 1, 0)],
        pytest.param([look("a", 1, n) for n in range(50)], marks=pytest.mark.slow),
        pytest.param([look(f"u{n}", 1, 0, duration=0) for n in range(50)], marks=pytest.mark.slow),
        pytest.param([look("o'hara", n, -30_000 + 900 * n) for n in range(50)], marks=pytest.mark.slow),
    ],
)
def test_the_smallest_logs_get_a_risk_and_no_alert(tmp_path, rows):
    store = Store(tmp_path / "w")
    store.create()
    assert "no accesses" in triage.analyze(store).notes[0]
    assert triage.episodes(store).is_empty()
    assert triage.spot_checks(store, triage.Guidance(), 3).is_empty()
    add(store, rows)
    triage.update(store)
    assert store.query("SELECT count(*) FROM risks WHERE risk > 0 AND risk < 0.03").item() == len(rows)
    add(store, [look("new", 99, 60)])
    triage.update(store)
    assert risk(store, "new", 99, 60) < triage.LOW


def test_a_handful_of_rows_still_raises_an_own_record_and_a_relative_and_nothing_else(tmp_path):
    store = Store(tmp_path / "w")
    store.create()
    add(store, [look("a", 1, 0, duration=3), look("b", 2, 0), *(look(user, n, 0) for n, user in enumerate("cdef", 3))])
    add(store, [{"user": "a", "patient": "p1", "address": None}, {"user": "b", "address": "1 Way"}], "staff")
    add(store, [{"patient": "p2", "address": "1 Way"}], "patients")
    triage.analyze(store)
    assert raised(store) == {("a", 1), ("b", 2)}
    assert risk(store, "a", 1, 0) > triage.HIGH
    assert standings(store, 0, 0) == {"unexplained": 1, "can't tell": 5}
