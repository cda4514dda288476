"""Each field of each form and API operation in turn holds an odd value, while the others hold sound ones."""

import json
from html.parser import HTMLParser
from itertools import product
from urllib.parse import urlencode, urljoin

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from served import ODD, ODD_DAY, bearer, routes

from pryless.casework import tokens
from pryless.casework.models import Account, Look
from pryless.web.upload_forms import ENCODINGS

pytestmark = pytest.mark.slow

TEXTS = ("", ODD, "\0", "9" * 30, "x" * 20_000, "²")
NUMBERS = ("", "x", "-1", "0", "9" * 30, "1e308", "1e-320", "nan")
BY_TYPE = {
    "number": NUMBERS,
    "date": ("", "x", "0001-01-01", "9999-12-31"),
    "datetime-local": ("", "x", "0001-01-01T00:00", "9999-12-31T23:59"),
}
JSON_VALUES = (None, "", "\0", "\ud800", "²", 10**30, -1, [], "0001-01-01", "9999-12-31")
JSON_VALUES += ("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00")
FILES = (b"\0" * 99, b"PK\3\4junk", b"PAR1junk", b"\x1f\x8bjunk", b"\xff\xfe\0")
FILES += (b"[" * 9999, b"<a>", b"{}", b"a,a,\n1,2,3\n", b"time\n")


class Forms(HTMLParser):
    """A page's forms, as (method, address, {name: (type, a sound value)})."""

    def __init__(self, url, page, sound):
        super().__init__()
        self.url, self.sound, self.found, self.fields, self.select = url, sound, [], {}, None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        said = dict(attributes)
        name, kind, value = said.get("name"), said.get("type", tag), said.get("value")
        if tag == "form":
            self.fields = {}
            self.found.append((said.get("method", "get"), urljoin(self.url, said.get("action", "")), self.fields))
        elif tag == "option" and self.select and value and ("selected" in said or not self.fields[self.select][1]):
            self.fields[self.select] = ("select", value)
        elif name and tag != "meta" and name != "csrfmiddlewaretoken" and kind != "file":
            self.select = name if tag == "select" else None
            needed = {"date": ODD_DAY, "datetime-local": f"{ODD_DAY}T10:00", "select": ""}.get(kind, "text")
            self.fields[name] = (kind, value or self.sound.get(name, needed if "required" in said else ""))


@pytest.fixture
def sound(admin):
    """Sound values by name. They lead to a case with a question and a note."""
    look = Look.objects.filter(alert=1).first()
    admin.post("/cases/open/", {"alert": 1})
    admin.raise_request_exception = False
    return {"user": look.alert.user, "day": ODD_DAY} | dict.fromkeys(("patient", "id", "subject"), look.patient)


def status(send, *arguments, **options):
    """Nothing is kept, so each request meets the same case."""
    with transaction.atomic():
        response = send(*arguments, **options)
        if response.streaming:
            b"".join(response.streaming_content)
        transaction.set_rollback(True)
    return response.status_code


def test_every_form(admin, sound):
    pages = [route.url() for route in routes() if route.method == "GET" and route.pattern.endswith("/")]
    pages = [f"{page}?{urlencode(sound)}" for page in pages if page not in ("/login/", "/me/", "/settings/")]
    pages += [f"/cases/1/?tab={tab}" for tab in ("inquiry", "breach", "outcome")] + ["/alerts/2/"]
    forms = {
        (method, url.partition("?")[0], *fields): (method, url, fields)
        for page in pages
        if (response := admin.get(page)).status_code == 200 and not response.streaming
        for method, url, fields in Forms(page, response.text, sound).found
        if url != "/logout/"
    }
    assert len(forms) > 25
    broken = []
    for method, url, fields in forms.values():
        usual = {name: value for name, (_, value) in fields.items()}
        for name, (kind, _) in fields.items():
            if name != "password":  # hashing is slow
                broken += [
                    (url, usual.get("step"), name, odd[:30])
                    for odd in BY_TYPE.get(kind, TEXTS)
                    if status(getattr(admin, method), url, usual | {name: odd}) >= 500
                ]
    assert broken == []
    assert admin.get("/").status_code == 200  # still signed in, so the forms were reached


def test_every_query_parameter(admin, sound):
    usual = sound | {
        "kind": "patient",
        "neighbors": 5,
        "threshold": 2,
        "scaling": "minmax",
        "features": ["mean", "max"],
    }
    odd_values = [(name, odd) for name in ("day", "first", "last", "since") for odd in BY_TYPE["date"][2:]]
    odd_values += [(name, odd) for name in ("page", "look", "year", "assignee") for odd in ("²", "-1", "9" * 5000)]
    odd_values += [(name, odd) for name in ("neighbors", "threshold", "w_mean") for odd in NUMBERS[3:]]
    broken = [
        (route.pattern, name, odd[:30])
        for route in routes()
        if route.method == "GET" and route.roles and not route.pattern.startswith("/api/")
        for name, odd in odd_values
        if status(admin.get, route.url(), usual | {name: odd}) >= 500
    ]
    assert broken == []


def test_no_setting_breaks_the_pages(admin, site, sound):
    fields = Forms("/settings/", admin.get("/settings/").text, {}).found[-1][2]
    names = [name for name, (kind, _) in fields.items() if kind == "number"] + ["timezone", "base_url"]
    for name, odd in product(names, ("1000000", "9" * 30, "http://[", "../x")):
        assert (
            admin.post("/settings/", {key: value for key, (_, value) in fields.items()} | {name: odd}).status_code < 500
        )
        assert {admin.get(page).status_code for page in ("/", "/data/", "/explore/", "/spot-checks/")} == {200}, odd
        assert site.store.settings.base_url == ""


def test_every_api_operation(admin, sound):
    description, api = admin.get("/api/openapi.json").json(), bearer("admin")
    api.raise_request_exception = False
    sound |= {"verdict": "proper", "account": "admin", "year": 2024, "kind": "patient"}

    def usual(name, field):
        by_format = {"date": ODD_DAY, "date-time": f"{ODD_DAY}T10:00:00Z"}.get(field.get("format"))
        by_type = {"integer": 1, "boolean": True, "array": ["text"]}.get(field.get("type"), "text")
        return field.get("enum", [None])[0] or sound.get(name) or by_format or by_type

    def resolved(schema):
        return description["components"]["schemas"][schema["$ref"].split("/")[-1]] if "$ref" in schema else schema

    broken = []
    for pattern, operations in description["paths"].items():
        for method, operation in operations.items():
            given = {each["name"]: each for each in operation.get("parameters", [])}
            content = operation.get("requestBody", {}).get("content", {})
            body = resolved(content.get("application/json", {}).get("schema", {}))
            fields = body.get("properties", {})
            needed = {name: usual(name, resolved(each["schema"])) for name, each in given.items() if each["required"]}
            needed |= {
                name: usual(name, resolved(fields[name]))
                for name in fields
                if name in (*body.get("required", ()), *sound)
            }
            for name in (*given, *fields):
                for odd in JSON_VALUES:
                    values = needed | {name: odd}
                    typed = {
                        key: urlencode({"": str(values[key])}, errors="surrogatepass")[1:]
                        for key in given
                        if key in values
                    }
                    url = f"{pattern.format_map(typed)}?{'&'.join(map('='.join, typed.items()))}"
                    sent = json.dumps({key: values[key] for key in fields if key in values})
                    if status(api.generic, method.upper(), url, sent, "application/json") >= 500:
                        broken.append((method, pattern, name, odd))
            for junk in (b"", b"[", b"null", b"[1]", b"\xff", b"[" * 100_000) if content else ():
                if status(api.generic, method.upper(), pattern.format_map(needed), junk, "application/json") >= 500:
                    broken.append((method, pattern, junk[:9]))
    assert broken == []


def test_huge_numbers_in_addresses(admin):
    token = tokens.issue(Account.objects.get(username="admin"))
    for route in routes():
        if "<" in route.pattern:
            response = admin.generic(route.method, route.url(10**30), headers={"Authorization": f"Bearer {token}"})
            assert response.status_code in (400, 404, 405, 422), route


def test_odd_uploads(empty_site, sign_in):
    officer = sign_in("officer")
    with empty_site.uploads:
        for name, content in product(("log.csv", "log.xlsx"), FILES):
            url = officer.post("/data/uploads/", {"file": SimpleUploadedFile(name, content)})["Location"]
            for encoding in ENCODINGS:
                assert officer.get(url, {"encoding": encoding}).status_code == 200
            assert officer.get(url, {"encoding": "undefined"}).status_code == 400
