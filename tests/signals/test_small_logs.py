"""A clinic's first export: a few weeks, a few staff, and only time, user and patient."""

import random
import re
from datetime import timedelta

import pytest
from wards import START, add, look, raised, shares

from pryless import triage
from pryless.store import Store

STAFF = ("desk0", "desk1", "nurse0", "nurse1", "doctor0", "doctor1")
REGISTERED = 800


def bare(user, patient, on, hour, minute):
    return {name: look(user, patient, on, hour, minute)[name] for name in ("time", "user", "patient")}


def clinic(days, visits_a_day=6):
    """Each visit is checked in, and then seen by a nurse and a doctor."""
    draw, accesses, encounters = random.Random(days), [], []
    for on in range(days):
        for patient in draw.sample(range(REGISTERED), visits_a_day):
            hour, minute = draw.randrange(8, 13), draw.randrange(30)
            for step, role in enumerate(("desk", "nurse", "doctor")):
                accesses.append(bare(f"{role}{draw.randrange(2)}", patient, on, hour, minute + 10 * step))
            encounters.append({"patient": f"p{patient}", "start": str(START + timedelta(on)), "department": "Surgery"})
    return accesses, encounters


def spree(first_day, days):
    patients = random.Random(0).sample(range(REGISTERED), 55)
    return [
        bare("nurse0", patient, first_day + n % days, 14 + n // 30, n % 30 * 2) for n, patient in enumerate(patients)
    ]


def analysed(path, **tables):
    store = Store(path)
    store.create()
    for kind, rows in tables.items():
        add(store, rows, kind)
    triage.analyze(store)
    return store


@pytest.mark.parametrize(
    ("days", "spree_days"),
    [(14, 1), (30, 3), *(pytest.param(*case, marks=pytest.mark.slow) for case in [(5, 1), (90, 8)])],
)
def test_a_spree_in_a_short_bare_log_is_one_high_alert_that_names_no_department(tmp_path, days, spree_days):
    store = analysed(tmp_path / "w", accesses=clinic(days)[0] + spree(days // 2, spree_days))
    (alert,) = triage.episodes(store).filter("raised").rows(named=True)
    assert (alert["user"], alert["risk"] > triage.HIGH) == ("nurse0", True)
    assert len(raised(store)) > 35
    assert not re.search(r"department|role|beside|[Tt]his (record|look)", alert["reasons"])


def test_with_one_department_a_spree_among_its_past_patients_is_no_audit(tmp_path):
    accesses, encounters = clinic(150)
    staff = [{"user": user, "role": user[:-1], "department": "Surgery"} for user in STAFF]
    store = analysed(tmp_path / "w", accesses=accesses + spree(140, 1), encounters=encounters, staff=staff)
    alert = triage.episodes(store).row(0, named=True)
    assert (alert["user"], alert["risk"] > triage.HIGH) == ("nurse0", True)
    assert "audit" not in alert["reasons"]


def test_a_log_kept_to_the_day_shows_no_order_and_no_gaps(tmp_path):
    accesses = clinic(30)[0] + [bare("nurse0", 900 + n, 15, 14, n) for n in range(12)]
    timed = shares(analysed(tmp_path / "timed", accesses=accesses), "nurse0", 905, 15)
    dated = analysed(tmp_path / "dated", accesses=[row | {"time": f"{row['time'][:10]} 00:00"} for row in accesses])
    assert {"id_run", "one_sitting", "burst"} <= timed.keys()
    assert shares(dated, "nurse0", 905, 15).keys() & {"id_run", "one_sitting", "slip", "burst"} == {"burst"}


def test_a_street_that_holds_many_of_a_small_register_weighs_little(tmp_path):
    patients = [{"patient": f"p{n}", "address": f"{n} Road{n % 20} Way"} for n in range(REGISTERED + 1)]
    store = analysed(
        tmp_path / "w",
        accesses=[*clinic(30)[0], bare("desk0", REGISTERED, 15, 14, 0)],
        staff=[{"user": "desk0", "address": "9999 Road0 Way"}],
        patients=patients,
    )
    assert 0 < shares(store, "desk0", REGISTERED, 15)["street"] < 2.5
