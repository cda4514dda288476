from contextlib import nullcontext

import pytest
from clinic import march

from pryless.casework import activate, alerts, cases, redating, verdicts
from pryless.store import Change


@pytest.mark.parametrize("killed", ["never", "before casework follows", "after it"])
def test_casework_stays_with_accesses_that_a_new_zone_moves_to_another_day(clinic, officer, killed, monkeypatch):
    times = ["10T13:00:00Z,u,P2", "10T20:00:00Z,u,P2", "12T20:00:00Z,v,P3"]
    clinic.load("time,user,patient\n" + "".join(f"2024-03-{row}\n" for row in times))
    clinic.rank(("a", "u", "P2", 10, 0.9), ("b", "v", "P3", 12, 0.8))
    judged, investigated = alerts.find()
    verdicts.judge(judged, False, officer)
    case = cases.open_from_alert(investigated, officer)

    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, nullcontext() if killed == "never" else pytest.raises(KeyboardInterrupt):
        if killed == "before casework follows":
            patched.setattr(redating, "merge_looks", die)
        elif killed == "after it":
            patched.setattr(redating, "merge_looks", lambda: patched.setattr(Change, "commit", die))
        redating.change_zone(clinic.store, "Asia/Tokyo")
    activate(clinic.store)
    clinic.rank(("a", "u", "P2", 10, 0.9), ("a", "u", "P2", 11, 0.9), ("b", "v", "P3", 13, 0.8))
    cases.close(case, officer, "improper", "Admitted.")

    assert [(alert.pk, alert.status, alert.accesses, alert.last) for alert in alerts.find("all")] == [
        (judged.pk, "proper", 2, "2024-03-11T05:00:00+09:00"),
        (investigated.pk, "improper", 1, "2024-03-13T05:00:00+09:00"),
    ]
    assert sorted(verdicts.guidance().verdicts["day"]) == [march(10), march(11), march(13)]
