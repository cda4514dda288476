import csv
import io
import re
from datetime import date

import polars as pl
import pytest
from served import ODD, ODD_DAY, last_entry, text_of

from pryless.casework.models import TrailEntry
from pryless.profiles import PAPER_KINDS
from pryless.readers import Source
from pryless.web.navigation import id_url
from pryless.web.queries import ids, people, surroundings


def busiest(site, kind):
    return site.store.query(f"SELECT {kind}, count(*) AS n FROM accesses GROUP BY 1 ORDER BY n DESC LIMIT 1").row(0)


def downloaded(response):
    return list(csv.DictReader(io.StringIO(b"".join(response.streaming_content).decode())))


def test_each_kind_of_id_has_its_profile_activity_and_accesses(officer, site):
    for kind in PAPER_KINDS:
        id, count = busiest(site, kind)
        score = site.workspace.profiles(kind).filter(id=id)["score"].item()
        page = text_of(officer.get(id_url(kind, id)))
        assert last_entry() == ("officer", "view", f"{kind} {id}")
        assert f"Accesses{count:,}" in page
        assert f"(LOF){score:.2f}" in page
        assert sum(officer.get(f"/{kind}/activity/", {"id": id}).json()["series"][0]["data"]) == count
        assert f"26–50 of {count:,}" in officer.get(f"/{kind}/accesses/", {"id": id, "page": 2}).text  # noqa: RUF001
        assert officer.get(f"/{kind}/score/", {"id": id}).text.count(f'href="/{kind}/?id=') == 5


def test_the_pages_of_accesses_are_the_whole_history(site):
    user, count = busiest(site, "user")
    days = ids.days_within("user", user, None, None)
    paged = [row["time"] for offset in range(0, count, 97) for row in ids.newest("user", user, days, offset, 97)]
    assert paged == site.workspace.accesses(user)["time"].reverse().to_list()


def test_a_download_holds_exactly_the_period_and_is_recorded(officer, site):
    user, _ = busiest(site, "user")
    period = {"first": date(2024, 5, 1), "last": date(2024, 5, 31)}
    rows = downloaded(officer.get("/user/accesses.csv", {"id": user, **period}))
    assert last_entry() == ("officer", "export", f"user {user}")
    assert [row["time"] for row in rows] == site.workspace.accesses(user, **period)["time"].to_list() != []


def test_a_part_fetched_by_itself_is_recorded_once(officer):
    for part in ("accesses", "activity", "graph"):
        officer.get(f"/patient/{part}/", {"id": ODD})
    assert TrailEntry.objects.filter(action="view", subject=f"patient {ODD}").count() == 1


def test_search_finds_ids_and_names(officer, site):
    patient, name = site.store.query("SELECT patient, name FROM patients WHERE patient = '1234'").row(0)
    assert officer.get("/search/", {"q": f"{name.upper()} 1234"})["Location"] == id_url("patient", patient)
    assert last_entry()[:2] == ("officer", "search")
    page = officer.get("/search/", {"q": ODD}).text
    assert set(re.findall(r'href="/(\w+)/\?id=', page)) == set(PAPER_KINDS)
    assert "Nothing found" in officer.get("/search/", {"q": "zzzz"}).text


def test_search_finds_an_id_that_came_after_the_analysis(officer, site):
    officer.get("/search/", {"q": "1"})
    site.workspace.import_files([Source.of_bytes("new.csv", b"time,user,patient\n2024-07-01 10:00,1,fresh-77\n")])
    assert "Not analysed" in officer.get("/patient/accesses/", {"id": "fresh-77"}).text
    assert officer.get("/search/", {"q": "fresh-77"})["Location"] == id_url("patient", "fresh-77")


def test_an_unknown_id_says_what_to_do(officer):
    response = officer.get("/user/", {"id": "007"})
    assert response.status_code == 404
    assert "leading zeros" in response.text


def test_text_from_a_log_stays_text(officer):
    look = {"user": ODD, "patient": ODD, "day": ODD_DAY}
    pages = [(f"/{kind}/{part}", {"id": ODD}) for kind in PAPER_KINDS for part in ("", "accesses/", "graph/")]
    pages += [("/look/", look), ("/search/", {"q": ODD}), ("/outliers/", {}), ("/data/set-aside/", {})]
    for url, query in pages:
        response = officer.get(url, query)
        assert "&lt;img" in response.text, url
        assert "<img" not in response.text, url
    row = downloaded(officer.get("/user/accesses.csv", {"id": ODD}))[0]
    assert row["patient"] == f"'{ODD}"


def test_staff_are_shown_as_they_were_on_the_day(officer, site):
    moved = Source.of_bytes("staff.csv", b"user,role,department\n1,Porter,Estates\n")
    site.workspace.import_files([moved], "staff", as_of=date(2024, 6, 1))
    assert people.directory().on("1")["team"] == "Porter, Estates"
    assert people.directory().on("1", 19_800)["team"] not in ("", "Porter, Estates")


def test_peers_leave_the_user_out(site):
    user, _ = busiest(site, "user")
    day = 19_860
    found = surroundings.compare_with_peers(user, day)
    assert (found.first_day, found.last_day) == (day - 7, day + 22)
    sql = "SELECT DISTINCT user, patient, day FROM accesses WHERE day BETWEEN $first AND $last"
    looks = site.store.query(sql, first=found.first_day, last=found.last_day)
    rates = looks.group_by("user").agg(rate=pl.len() / pl.col("day").n_unique())
    staff = site.store.query("SELECT user, role, concat(role, ', ', department) AS team FROM staff")
    in_group = (pl.col("role") == found.group) | (pl.col("team") == found.group) | (found.group == "all staff")
    peers = rates.join(staff.filter(in_group), on="user").filter(pl.col("user") != user)["rate"]
    assert found.peers == len(peers)
    assert found.measures[0].own == pytest.approx(rates.filter(user=user)["rate"].item())
    assert found.measures[0].median == pytest.approx(peers.median())


def test_a_report_on_an_unknown_id_comes_back_to_its_form(officer):
    response = officer.get("/reports/accesses/", {"kind": "patient", "id": "no-such", "first": "2024-01-01"})
    assert response.status_code == 400
    assert "leading zeros" in response.text
    assert 'value="no-such"' in response.text
    assert 'value="2024-01-01"' in response.text
