import csv
import math
import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connections
from live import eventually
from served import last_entry, text_of

from pryless import intake, triage
from pryless.casework import accounts, alerts
from pryless.casework.models import Account, Alert, Verdict
from pryless.readers import Source
from pryless.triage.tables import STATE


def listed(client, **filters):
    return [int(pk) for pk in re.findall(r'data-alert="(\d+)"', client.get("/", filters).text)]


def judge(client, alert, verdict="improper", note="", seen=None):
    url = f"/alerts/{alert.pk}/verdict/?seen={alert.accesses if seen is None else seen}"
    return client.post(
        url, {"verdict": verdict, "note": note}, follow=True, headers={"Referer": f"/alerts/{alert.pk}/"}
    )


@pytest.fixture
def top(site):
    return alerts.find()[0]


def test_the_queue_lists_open_alerts_by_risk_and_filters_them(officer, top, site):
    ranked = sorted(Alert.objects.filter(status="open"), key=lambda alert: (-alert.risk, alert.pk))
    assert listed(officer) == [alert.pk for alert in ranked][:25]
    assert listed(officer, user=top.user) == [alert.pk for alert in ranked if alert.user == top.user]
    assert top.pk in listed(officer, q=top.looks.first().patient)
    name = site.store.query("SELECT name FROM staff WHERE user = $user", user=top.user).item()
    assert top.pk in listed(officer, q=name.upper())
    assert last_entry() == ("officer", "search", "queue")
    assert listed(officer, q="no such thing") == listed(officer, since="2030-01-01") == []
    officer.post(f"/alerts/{top.pk}/assign/", {"assignee": Account.objects.get(username="officer").pk})
    assert listed(officer, assigned="me") == [top.pk]
    assert top.pk not in listed(officer, assigned="nobody")


def test_the_download_is_the_queue_as_it_is_filtered(officer, top):
    link = re.search(r'href="(/alerts.csv[^"]*)"', officer.get("/", {"user": top.user}).text)[1]
    rows = csv.DictReader(officer.get(link).getvalue().decode().splitlines())
    assert [int(row["id"]) for row in rows] == listed(officer, user=top.user) != listed(officer)


def test_a_poll_is_empty_until_the_queue_changes(officer, admin, top):
    stamp = re.search(r"poll=(\w+)", officer.get("/").text)[1]
    assert officer.get("/", {"poll": stamp}).status_code == 204
    judge(admin, top)
    assert top.pk not in listed(officer, poll=stamp) != []


def test_a_verdict_takes_one_step_and_can_be_undone(officer, top):
    response = judge(officer, top, "proper", "Covering that ward")
    verdict = Verdict.objects.get()
    assert (verdict.by, verdict.improper, verdict.note) == ("officer", False, "Covering that ward")
    assert f"/verdicts/{verdict.pk}/undo/" in response.text
    assert top.pk not in listed(officer)
    assert listed(officer, status="proper") == [top.pk]
    officer.post(f"/verdicts/{verdict.pk}/undo/")
    assert listed(officer)[0] == top.pk


def test_an_improper_verdict_offers_a_case(officer, top):
    offer = r'<button class="small" name="alert" value="(\d+)">Open a case'
    assert not re.search(offer, judge(officer, top, "proper").text)
    assert re.search(offer, judge(officer, top, "improper").text)[1] == str(top.pk)


def test_a_refused_access_is_marked_as_such(officer, site):
    log = b"time,user,patient,outcome\n2024-07-01 10:00,u,p,denied\n2024-07-01 10:05,u,p,success\n"
    site.workspace.import_files([Source.of_bytes("log.csv", log)])
    page = text_of(officer.get("/look/accesses/", {"user": "u", "patient": "p", "day": "2024-07-01"}))
    assert re.findall(r"(10:0\d) refused", page) == ["10:00"]


def test_a_verdict_reranks_the_other_alerts(officer, site):
    middling = alerts.find().last()
    others = alerts.find().exclude(pk=middling.pk)
    before = dict(others.values_list("pk", "risk"))
    with site.analyst.running(warm=lambda stop: None):
        judge(officer, middling, "improper")
        eventually(lambda: dict(others.values_list("pk", "risk")) != before)
    assert site.analyst.trouble == []


def test_two_officers_who_judge_at_once_lose_nothing(officer, admin, top):
    together = Barrier(2)

    def give(client, verdict):
        together.wait()
        try:
            return text_of(judge(client, top, verdict, f"I say {verdict}"))
        finally:
            connections.close_all()

    with ThreadPoolExecutor(2) as pool:
        pages = list(pool.map(give, (officer, admin), ("proper", "improper")))
    assert sorted(Verdict.objects.values_list("note", flat=True)) == ["I say improper", "I say proper"]
    assert sum("Both verdicts are kept" in page for page in pages) == 1
    assert Alert.objects.get(pk=top.pk).status == Verdict.objects.latest("pk").word


def test_accesses_that_the_officer_has_not_seen_are_not_judged(officer, top):
    page = text_of(judge(officer, top, note="My long note", seen=top.accesses - 1))
    assert "changed since you saw it" in page
    assert "My long note" in page
    assert not Verdict.objects.exists()


def test_nobody_judges_their_own_accesses(officer, top):
    accounts.link(Account.objects.get(username="officer"), top.user)
    assert judge(officer, top).status_code == 403
    assert not Verdict.objects.exists()


def test_an_alert_shows_every_share_of_its_risk(officer, top, site):
    look = (
        top.looks.order_by("-risk", "day", "pk").last() if top.looks.count() <= 12 else top.looks.order_by("-risk")[5]
    )
    page = text_of(officer.get(f"/alerts/{top.pk}/", {"look": look.pk}))
    assert last_entry() == ("officer", "view", f"user {top.user}")
    for reason in triage.explain(site.store, top.user, look.patient, look.day):
        assert f"{reason.sentence}{reason.share:+.1f}" in page
    assert float(re.search(r"In all([-+][\d.]+)", page)[1]) == pytest.approx(
        math.log(look.risk / (1 - look.risk)), abs=0.1
    )


def test_a_spot_check_is_judged_and_leaves_the_list(officer):
    def links():
        return re.findall(r'href="/look/\?([^"]+)"', officer.get("/spot-checks/").text.replace("&amp;", "&"))

    first = links()[0]
    assert "The evidence" in officer.get(f"/look/?{first}").text
    officer.post(f"/look/verdict/?{first}", {"verdict": "proper"})
    assert Verdict.objects.get().source == "spot check"
    assert first not in links()


def test_a_silent_feed_is_on_the_first_page_until_it_is_retired(admin, site):
    with site.store.change() as change:
        change.note("feed:syslog", {"last": 1e9, "earlier": [1e9]})
    assert "Nothing has come from syslog" in admin.get("/").text
    admin.post("/data/feeds/forget/", {"feed": "syslog"})
    assert intake.feeds(site.store) == []


def test_exceptions_and_the_watch_list_are_kept_from_their_pages(officer, top):
    exception = {"user": "nobody", "last": "2099-01-01", "reason": "Study 7"}
    refused = officer.post("/exceptions/", exception).text
    assert "Unknown user" in refused
    assert "Study 7" in refused
    assert "Study 7" in officer.post("/exceptions/", exception | {"user": top.user}, follow=True).text
    assert "No exceptions" in officer.post("/exceptions/1/end/", follow=True).text
    officer.post("/watch/", {"kind": "user", "subject": top.user, "reason": "A complaint"})
    assert "on the watch list" in officer.get("/user/", {"id": top.user}).text
    assert "Nobody is on" in officer.post("/watch/1/remove/", follow=True).text


def test_evidence_from_an_earlier_release_says_to_wait(officer, site):
    with site.store.change() as change:
        change.note(STATE, site.store.note(STATE) | {"model": 0})
    for response in (
        officer.get("/alerts/1/"),
        officer.get("/api/alerts/1"),
        officer.post("/cases/open/", {"alert": 1}),
    ):
        assert response.status_code == 503
        assert "has been upgraded" in response.text
    assert officer.get("/cases/1/").status_code == 404
