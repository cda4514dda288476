import pytest
from live import eventually
from served import text_of

from pryless.casework import alerts, verdicts
from pryless.web.job import Job


def finished(client):
    return eventually(lambda: "Comparing the models" not in (page := text_of(client.get("/model/"))) and page, 300)


def test_with_no_verdicts_it_says_what_is_needed(officer):
    assert "need more verdicts" in finished(officer)
    assert officer.get("/model/report/").status_code == 404


def test_a_comparison_that_broke_is_tried_again(officer, monkeypatch):
    endings = iter([{"error": "It broke"}, {"result": {"shortfall": "Too few"}}])
    monkeypatch.setattr(Job, "run", lambda job: vars(job).update(next(endings), done=True))
    verdicts.judge(alerts.find()[0], True, None)
    assert "It broke" in finished(officer)
    assert "Too few" in finished(officer)


@pytest.mark.slow
def test_the_figures_come_once_there_are_enough_verdicts(officer, site):
    queue = list(alerts.find())
    with site.analyst.running(warm=lambda stop: None):
        verdicts.judge(queue[0], True, None)
        assert "there are 1 and 0" in finished(officer)
        for alert in queue[1:]:
            verdicts.judge(alert, True, None)
        ordinary = "SELECT DISTINCT ON (user) user, patient, day FROM risks ORDER BY user, risk, patient, day LIMIT 30"
        for look in site.store.query(ordinary).rows():
            verdicts.judge_look(site.store, *look, False, None)
        assert "AUROC" in finished(officer)
        assert officer.get("/model/").text.count("data-chart") > 1
        assert "AUROC" in officer.get("/model/report/").text
