import io
import re
import zipfile

import msgspec
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from live import eventually
from served import last_entry, text_of

from pryless.casework.models import TrailEntry
from pryless.errors import Refusal
from pryless.readers import Source
from pryless.web import upload_forms

LOG = b"Quand;Qui;Dossier\n2024-06-01 10:00;u1;p1\n2024-06-01 11:00;u2;p1\n2024-06-05 10:00;u1;p2\nsoon;u1;p3\n"
COLUMNS = {"time": "Quand", "user": "Qui", "patient": "Dossier"}


@pytest.fixture
def officer(empty_site, sign_in):
    with empty_site.uploads:
        yield sign_in("officer")


def sent(client, content, name="log.csv"):
    return client.post("/data/uploads/", {"file": SimpleUploadedFile(name, content)}, follow=True)


def test_a_preview_asks_for_the_columns_and_imports_nothing(officer, empty_site, sign_in):
    response = sent(officer, LOG)
    url = response.redirect_chain[-1][0]
    assert "2024-06-05 10:00" in response.text
    assert "Choose the column that holds the time" in officer.post(url, {"user": "Qui"}).text
    assert empty_site.workspace.status()["accesses"] == 0
    assert sign_in("admin").get(url).status_code == 404
    officer.post(f"{url}discard/")
    assert not list(empty_site.store.path.rglob("upload"))


@pytest.mark.slow
def test_an_upload_is_imported_with_its_corrected_mapping(officer, empty_site):
    url = sent(officer, LOG).redirect_chain[-1][0]
    officer.post(url, COLUMNS | {"time": "Qui"})
    assert "log.csv" in eventually(lambda: re.search(r'role="alert">(.*)', officer.get(url).text), 90)[1]
    assert 'value="Dossier" selected' in officer.get(url).text
    officer.post(url, COLUMNS | {"save_as": "French"})
    eventually(lambda: "Added3" in text_of(officer.get(url)), 90)
    assert last_entry() == ("officer", "import", "accesses")
    assert b"soon" in b"".join(officer.get(f"{url}set-aside.csv").streaming_content)
    assert empty_site.store.settings.mappings == {"French": COLUMNS}
    assert eventually(lambda: empty_site.analyst.busy)
    assert not list(empty_site.store.path.rglob("upload"))
    again = sent(officer, LOG).redirect_chain[-1][0]
    assert 'value="Quand" selected' in officer.get(again, {"saved": "French"}).text


@pytest.mark.slow
def test_the_officer_is_told_of_a_file_in_a_zip_that_was_passed_over(officer):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("log.csv", "time,user,patient\n2024-06-01 10:00,u,p\n")
        archive.writestr("rota.csv", "shift,ward,lead\nearly,A,u\n")
    url = sent(officer, content.getvalue(), "june.zip").redirect_chain[-1][0]
    officer.post(url, {"time": "time", "user": "user", "patient": "patient"})
    page = eventually(lambda: "Added1" in (text := text_of(officer.get(url))) and text, 90)
    assert re.search(r"Passed over: .*rota\.csv", page)


def test_the_note_on_unused_columns_loses_its_remedy(empty_site, caplog):
    caplog.set_level("INFO", "pryless")
    log = b"time,user,patient,floor\n2024-06-01 10:00,u,p,2\n"
    empty_site.workspace.import_files([Source.of_bytes("log.csv", log)])
    assert "log.csv: columns not used: floor." in map(upload_forms.in_page_words, caplog.messages)


def test_a_saved_mapping_keeps_a_wrong_guess_away(officer, empty_site, monkeypatch):
    monkeypatch.setattr(empty_site.uploads, "start", lambda *_, **__: None)
    log = b"time,user,patient,result\n2024-06-01 10:00,u,p,negative\n"
    first, second = (sent(officer, log).redirect_chain[-1][0] for _ in range(2))
    officer.post(first, {"time": "time", "user": "user", "patient": "patient", "outcome": "", "save_as": "Lab"})
    assert 'value="result" selected' in officer.get(second).text
    assert 'value="result" selected' not in officer.get(second, {"saved": "Lab"}).text


def test_the_encoding_is_asked_for_and_remembered(officer):
    response = sent(officer, "time,user,patient\n2024-06-01 10:00,Zoë,p\n".encode("cp1252"))
    assert "under “Encoding”" in response.text
    url = response.redirect_chain[-1][0]
    officer.get(url, {"encoding": "cp1252"})
    assert "Zoë" in officer.get(url).text


@pytest.mark.parametrize(
    ("content", "options", "field"),
    [
        (b"time,user,patient\n02/03/2024 10:00,u,p\n", {}, "“Time format”: day-first"),
        (b"time,user,patient\n2024-06-01 10:00,u,p\n", {"time_format": "dd/mm"}, "“Time format”"),
        (b"time,user,patient\nsoon,u,p\n", {}, "“Time format”"),
        (b"time,user,patient,verdict\n2024-06-01 10:00,u,p,proper\n", {}, "“It holds” to verdicts"),
        (b"user,role,department\nu,Nurse,A\n", {}, "“It holds” to staff"),
        (b"time,user,patient\n2024-06-01T10:00Z,u,p\n2024-06-01 11:00,u,p\n", {}, "under Settings"),
    ],
)
def test_a_remedy_names_a_field_of_the_page_and_no_option(empty_site, content, options, field):
    with pytest.raises(Refusal, match="--") as refusal:
        empty_site.workspace.import_files([Source.of_bytes("log.csv", content)], **options)
    told = upload_forms.in_page_words(str(refusal.value))
    assert field in told
    assert "--" not in told


@pytest.mark.parametrize(
    "content", [b"", bytes(range(256)) * 4, b"PK\3\4broken", b"\x1f\x8bbroken", b"PAR1", b"[{", b"\n\n"]
)
def test_a_bad_upload_gets_a_message(officer, content):
    response = sent(officer, content)
    assert response.status_code in (200, 400)
    assert 'role="alert"' in response.text


def test_an_upload_over_the_limit_is_refused(officer, monkeypatch):
    monkeypatch.setattr(upload_forms, "UPLOAD_LIMIT_MB", 1)
    assert "The limit is 1 MB" in sent(officer, b"x" * (2**20 + 1)).text


def test_gaps_and_rows_set_aside_are_shown(officer, empty_site):
    empty_site.workspace.import_files([Source.of_bytes("log.csv", LOG)], mapping=COLUMNS)
    assert "2 Jun 2024 to 4 Jun 20243 days" in text_of(officer.get("/data/"))
    assert "soon,u1,p3" in officer.get("/data/set-aside/").text


def test_settings_are_checked_saved_and_recorded(empty_site, sign_in):
    admin, values = sign_in("admin"), msgspec.structs.asdict(empty_site.store.settings)
    values = {name: value for name, value in values.items() if not isinstance(value, dict)}
    assert "Unknown time zone" in admin.post("/settings/", values | {"timezone": "Mars"}).text
    changes = {"site_name": "St Anne's", "mail_to": "a@example.org, b@example.org", "siem_file": "elsewhere"}
    admin.post("/settings/", values | changes)
    saved = empty_site.store.settings
    assert (saved.site_name, saved.mail_to, saved.siem_file) == ("St Anne's", ["a@example.org", "b@example.org"], "")
    assert 'value="a@example.org, b@example.org"' in admin.get("/settings/").text
    assert TrailEntry.objects.filter(by="admin", action="settings changed").count() == 1
