"""A small simulated hospital, analysed and with an account for each role, for tests of the pages and the API."""

import csv
import inspect
import re
import shutil
from collections.abc import Collection
from functools import cache
from html import unescape
from typing import NamedTuple

from django.db import connections
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils.html import strip_tags
from live import PASSWORD

from pryless.casework import accounts, tokens
from pryless.casework.models import Account, TrailEntry
from pryless.simulate import simulate
from pryless.workspace import Workspace

ROLES = ("admin", "officer", "viewer", "feed", "monitor")
ODD = '=a/b | <img src=x onerror="alert(1)"> {x|y} & é?#%2F\'</script>'
"""An ID of every kind, and a name, in the hospital's files."""
ODD_DAY = "2024-06-20"


def _append(path, **row):
    with path.open(newline="") as file:
        columns = next(csv.reader(file))
    with path.open("a", newline="") as file:
        csv.DictWriter(file, columns, lineterminator="\n").writerow(row)


@cache
def _template(folder):
    simulate(folder / "files", 20_000, 1)
    files = {feed: folder / "files" / f"{feed}.csv" for feed in ("accesses", "staff", "patients", "encounters")}
    ids = dict.fromkeys(("user", "patient", "device", "routine"), ODD)
    for minute, duration in enumerate((9000, 9500, 12_000)):
        _append(files["accesses"], time=f"{ODD_DAY} 03:0{minute}:00", duration=duration, **ids)
    _append(files["accesses"], time=f"not a time {ODD}", user="1", patient="1")
    _append(files["staff"], user=ODD, name=ODD, role=ODD, department=ODD, patient=ODD)
    _append(files["patients"], patient=ODD, name=ODD)
    workspace = Workspace(folder / "workspace")
    for feed, file in files.items():
        workspace.import_files(file, feed)
    workspace.analyze()
    hashed = accounts.add(ROLES[0], ROLES[0], PASSWORD).password  # hashing is slow, so they share one
    for role in ROLES[1:]:
        accounts.add(role, role)
    Account.objects.update(password=hashed)
    connections.close_all()
    return workspace.path


def hospital(factory):
    """A copy of one's own. `factory` is pytest's `tmp_path_factory`."""
    return Workspace(
        shutil.copytree(_template(factory.getbasetemp() / "served-template"), factory.mktemp("served") / "workspace")
    )


def bearer(role):
    token = tokens.issue(Account.objects.get_or_create(username=role, role=role)[0])
    return Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {token}"})


def text_of(response):
    """What a person would read on the page."""
    return " ".join(unescape(strip_tags(response.text)).split())


def last_entry():
    entry = TrailEntry.objects.order_by("number").last()
    return entry.by, entry.action, entry.subject


class Route(NamedTuple):
    pattern: str
    method: str
    roles: Collection[str] | None

    def url(self, pk=1):
        return re.sub(r"<[^>]+>", str(pk), self.pattern)


def routes(patterns=None, prefix="/"):
    """Every method of every route, with the roles that it states, or None if it states nothing."""
    for pattern in get_resolver("pryless.web.urls").url_patterns if patterns is None else patterns:
        address = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, address)
        elif not address.startswith("/api/"):
            policy = getattr(pattern.callback, "policy", None)
            yield from (Route(address, method, policy and policy.roles(method)) for method in ("GET", "POST"))
        elif address != "/api/":  # which only ever answers 404
            view = inspect.getclosurevars(inspect.unwrap(pattern.callback)).nonlocals["self"]
            for operation in view.operations:
                roles = [role for check in operation.auth_callbacks for role in check.roles]
                yield from (Route(address, method, roles or None) for method in operation.methods)
