"""Each signal fires on what it is for, and proper work that looks alike stays out of the queue."""

import math
from datetime import timedelta

import duckdb
import pytest
from wards import DAYS, NURSES, START, Hospital, day, look, own_record, raised, risk, shares

from pryless import triage
from pryless.signals import SIGNALS
from pryless.signals.signal import say


@pytest.fixture(scope="module")
def hospital():
    hospital = Hospital()
    people, staff = hospital.patients, dict(zip(NURSES, hospital.staff, strict=True))
    people[6101]["address"] = f"  1 ROAD{own_record('A2')}   way"
    people[6102]["surname"] = staff["A3"]["surname"].upper()
    staff["A4"]["surname"] = "Smith"
    people[6103]["address"] = f"7 Road{own_record('A5')} Way"
    people[6104]["vip"] = people[6230]["vip"] = people[hospital.inpatient("B", 70)]["vip"] = 1
    people[6105]["died"] = "2020-01-01"
    staff["B7"]["patient"] = None
    staff["F7"]["left"] = str(START + timedelta(90))
    hospital.accesses = [a for a in hospital.accesses if a["user"] != "F7" or a["time"] < staff["F7"]["left"]]
    hospital.accesses += [
        *[look("A1", own_record("A1"), 70, minute=n) for n in range(30)],
        look("A2", 6101, 70),
        look("A3", 6102, 70),
        look("A4", 6110, 70),
        look("A5", 6103, 70),
        look("A6", 6104, 70),
        look("A7", 6105, 70),
        look("B1", own_record("B2"), 70),
        look("B3", 6106, 70, emergency=1),
        look("B4", hospital.inpatient("B", 70), 70),
        look("B5", 6107, 70),
        look("B6", own_record("B7"), 70),
        *[look("C4", 6120 + 9 * n, 90, minute=n) for n in range(3)],
        *[look("C5", 6150 + 9 * n, 90 + 2 * n, device=f"pc-{'ABD'[n]}") for n in range(3)],
        *[look(f"F{n}", hospital.inpatient("A", 100), 101) for n in range(5)],
        look("F7", 6108, 130),
        *[look("C1", 6109, on) for on in range(50, 100, 9)],
        *[look("C2", 6200 + n, 70, hour=3, minute=n, device="elsewhere") for n in range(40)],
        *[look(user, hospital.inpatient("A", 80), 81) for user in ("C3", "D3", "E3", "F3")],
        *[look("D1", hospital.inpatient("A", on - 3, n), on) for on in range(60, 75) for n in (0, 1)],
        *[look("D2", 6300 + 7 * on % 690, on) for on in range(1, DAYS, 3)],
        *[look(f"{ward}{n}", hospital.inpatient("A", 110), 111) for ward in "BCDE" for n in (6, 7)],
        *[look("E4", 6400 + 13 * n, 30, minute=n, duration=4) for n in range(20)],
        *[look("D4", 6111, 70, minute=n, device=f"pc-{'DE'[n % 2]}") for n in range(4)],
    ]
    # E1 worked on ward F until day 40, which the staff feed doesn't show.
    for access in hospital.accesses:
        if access["time"] < str(START + timedelta(40)):
            access["user"] = {"E1": "E2", "F1": "E1"}.get(access["user"], access["user"])
    return hospital


@pytest.fixture(scope="module")
def store(hospital, tmp_path_factory):
    store = hospital.stored(tmp_path_factory.mktemp("signals") / "w")
    assert triage.analyze(store).notes == []
    return store


@pytest.mark.parametrize(
    ("signal", "user", "patient", "on"),
    [
        ("own_record", "A1", own_record("A1"), 70),
        ("household", "A2", 6101, 70),
        ("surname", "A3", 6102, 70),
        ("street", "A5", 6103, 70),
        ("vip", "A6", 6104, 70),
        ("long_dead", "A7", 6105, 70),
        ("colleague", "B1", own_record("B2"), 70),
        ("false_emergency", "B3", 6106, 70),
        ("leaver", "F7", 6108, 130),
        ("dormant_login", "F7", 6108, 130),
        ("returns", "C1", 6109, 59),
        *[(signal, "C2", 6220, 70) for signal in ("burst", "volume", "odd_hour", "strange_device", "id_run")],
        ("colleague_home", "B6", own_record("B7"), 70),
        ("one_sitting", "C4", 6120, 90),
        ("away_from_desk", "C5", 6159, 92),
        ("two_places", "D4", 6111, 70),
        ("browsing", "D2", 6300 + 7 * 70 % 690, 70),
    ],
)
def test_a_signal_marks_its_own_kind_of_look_and_not_a_plain_stranger(store, signal, user, patient, on):
    assert shares(store, user, patient, on)[signal] > 1
    assert signal not in shares(store, "B5", 6107, 70)
    assert risk(store, user, patient, on) > risk(store, "B5", 6107, 70)


def test_outsiders_crowding_one_patient_and_a_list_of_arrivals_are_raised(store, hospital):
    famous, arrival = hospital.inpatient("A", 80), hospital.inpatient("A", 64)
    assert shares(store, "D3", famous, 81)["crowd"] > 1
    assert shares(store, "D1", arrival, 67)["arrivals"] > 1
    assert {("D3", famous), ("D1", arrival)} <= raised(store)


def test_onlookers_from_one_department_do_not_clear_each_other(store, hospital):
    onlooker = shares(store, "B6", hospital.inpatient("A", 110), 111)
    assert onlooker["care"] > 0
    assert onlooker["crowd"] > 2


def test_one_stranger_after_another_is_no_mistake_however_brief(store):
    assert "slip" not in shares(store, "E4", 6400, 30)
    assert risk(store, "E4", 6400, 30) > triage.HIGH


@pytest.mark.slow
def test_a_team_that_starts_to_pry_shows_but_one_member_taints_nobody(tmp_path):
    hospital = Hospital()
    for n, on in enumerate(range(5, 55)):
        hospital.accesses.append(look(f"A{n % 8}", 6300 + 7 * n, on))
        hospital.accesses.append(look("B1", 6303 + 7 * n, on))
    hospital.accesses.append(look("B2", 6100, 30))
    for user in hospital.staff:
        user["role"] = user["department"]  # so that no team has another to be compared with
    store = hospital.stored(tmp_path / "w")
    triage.analyze(store)
    assert shares(store, "A0", 6300 + 7 * 24, 29)["team_spell"] > 1
    assert "team_spell" not in shares(store, "B2", 6100, 30)


def test_many_people_of_one_department_are_no_crowd(store, hospital):
    assert "crowd" not in shares(store, "F0", hospital.inpatient("A", 100), 101)


def test_only_a_record_that_nobody_else_opens_is_untouched(store, hospital):
    assert shares(store, "B5", 6107, 70)["untouched"] > 0
    assert "untouched" not in shares(store, "D3", hospital.inpatient("A", 80), 81)


def test_the_reasons_leave_out_a_sentence_that_echoes_another(store):
    assert {"burst", "one_sitting"} <= shares(store, "C2", 6220, 70).keys()
    reasons = store.query("SELECT reasons FROM risks WHERE user = 'C2' AND patient = 'p6220'").item()
    assert "That day the user opened" in reasons
    assert "In one hour" not in reasons


def test_a_user_listed_in_the_wrong_team_is_not_taken_for_a_browser(tmp_path):
    hospital = Hospital()
    hospital.staff.append(hospital.staff[0] | {"user": "A9", "patient": None})
    hospital.accesses += [
        look(user, 6300 + 4 * on + n, on) for on in range(DAYS) for n, user in enumerate(("A9", "B1"))
    ]
    store = hospital.stored(tmp_path / "w")
    triage.analyze(store)
    assert shares(store, "B1", 6581, 70)["browsing"] > 1
    assert "browsing" not in shares(store, "A9", 6580, 70)


def test_a_common_surname_weighs_little(store):
    assert shares(store, "A4", 6110, 70)["surname"] < 2 < 6 < shares(store, "A3", 6102, 70)["surname"]


def test_care_outweighs_a_hint(store, hospital):
    cared_for = shares(store, "B4", hospital.inpatient("B", 70), 70)
    assert cared_for["vip"] > 0 > cared_for["care"]
    assert risk(store, "B4", hospital.inpatient("B", 70), 70) < triage.LOW


def test_a_change_of_ward_that_the_feed_misses_is_not_raised(store):
    assert not {pair for pair in raised(store) if pair[0] == "E1"}


def test_many_rows_of_one_opening_count_once(store):
    weighty = {name for name, share in shares(store, "A1", own_record("A1"), 70).items() if share > 0.1}
    assert weighty == {"own_record", "care", "untouched"}


def test_an_obsession_and_a_burst_are_one_episode_each(store):
    looks = triage.episode_looks(store)
    for user, patients in (("C1", ["p6109"]), ("C2", [f"p{6200 + n}" for n in range(40)])):
        own = looks.filter((looks["user"] == user) & looks["patient"].is_in(patients))
        assert own.height == {"C1": 6, "C2": 40}[user]
        assert own["episode"].n_unique() == 1


def test_an_episode_of_many_patients_leads_with_the_pattern_and_not_a_chance_tie(store):
    reasons = triage.episodes(store).filter(user="C2")["reasons"][0]
    assert reasons.startswith("That day the user opened 40 or more records")
    assert "One of the patients is marked as a VIP" in reasons


def test_every_look_has_one_risk_and_a_reason(store):
    looks = store.query("SELECT count(*) FROM (SELECT DISTINCT user, patient, day FROM accesses)").item()
    risks = store.query("SELECT * FROM risks")
    assert risks.height == risks.n_unique(["user", "patient", "day"]) == looks
    assert risks["risk"].is_between(0, 1, closed="none").all()
    assert risks["reasons"].str.len_chars().min() > 20
    assert not risks["reasons"].null_count()


def test_shares_sum_to_the_logit(store):
    risks = store.query("SELECT * FROM risks ORDER BY risk DESC, user, patient, day")
    for row in [*risks.head(200).gather_every(20).rows(named=True), risks.row(-1, named=True)]:
        reasons = triage.explain(store, row["user"], row["patient"], row["day"])
        assert sum(r.share for r in reasons) == pytest.approx(math.log(row["risk"] / (1 - row["risk"])), abs=1e-4)
        assert all(reason.sentence for reason in reasons)
    assert triage.explain(store, "nobody", "p1", day(1)) == []


def test_the_surest_risks_are_still_told_apart(store):
    assert 1e-11 < 1 - risk(store, "C2", 6220, 70) < 1e-5


def test_signals_have_their_own_names_and_text_stays_text():
    assert len({signal.name for signal in SIGNALS}) == len(SIGNALS)
    assert duckdb.sql("SELECT " + say("It's ", "1 + 1", " o'clock")).fetchall() == [("It's 2 o'clock",)]
