"""A running server, and people who use it over loopback."""

import re
import secrets
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from html import unescape
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from urllib.parse import urlencode

from common import PRYLESS

from pryless.profiles import PAPER_KINDS
from pryless.settings import DEFAULT_FEATURES

PARTS = re.compile(r'data-src="([^"]+)"|hx-get="([^"]+)"[^>]*hx-trigger="load')
CHOICE = {"neighbors": 5, "threshold": 2, "scaling": "minmax", "features": DEFAULT_FEATURES}


@contextmanager
def served(workspace):
    """Gives a function that signs in one more person."""
    command, password = [PRYLESS, "--workspace", workspace], secrets.token_urlsafe()
    quiet = {"text": True, "stderr": subprocess.DEVNULL}
    adding = [*command, "account", "add", "benchmark", "--role", "admin", "--password-stdin"]
    subprocess.check_output(adding, input=password, **quiet)
    token = subprocess.check_output([*command, "account", "token", "benchmark"], **quiet).strip()
    with subprocess.Popen([*command, "serve", "--port", "0"], stdout=subprocess.PIPE, **quiet) as server:
        try:
            yield partial(Person, int(re.search(r":(\d+)/", server.stdout.readline())[1]), password, token)
        finally:
            server.terminate()


class Person:
    """Signed in to the pages, and holding a token for the API."""

    def __init__(self, port, password, token):
        self.port, self.cookies, self.local = port, SimpleCookie(), threading.local()
        self.token, self.tabs = token, ThreadPoolExecutor(3)
        self.fetch("/login/")
        self.post("/login/", username="benchmark", password=password)

    def fetch(self, url, body=None):
        if not hasattr(self.local, "connection"):
            self.local.connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        cookies = "; ".join(f"{name}={cookie.value}" for name, cookie in self.cookies.items())
        api = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        page = {"Cookie": cookies, "Content-Type": "application/x-www-form-urlencoded"}
        headers = api if url.startswith("/api/") else page
        self.local.connection.request("POST" if body else "GET", url, body, headers)
        response = self.local.connection.getresponse()
        content = response.read()
        for header in response.headers.get_all("Set-Cookie", []):
            self.cookies.load(header)
        if response.status >= 400 or response.headers.get("Location", "").startswith("/login/"):
            raise SystemExit(f"{url} answered {response.status}")
        return content

    def post(self, url, **fields):
        self.fetch(url, urlencode({**fields, "csrfmiddlewaretoken": self.cookies["csrftoken"].value}))

    def open(self, url):
        """The seconds until a page and all its parts are here."""
        start = time.perf_counter()
        parts = [unescape(figure or table) for figure, table in PARTS.findall(self.fetch(url).decode())]
        # A part with no query of its own takes it from the page's form.
        query = url.partition("?")[2]
        list(self.tabs.map(self.fetch, [part if "?" in part else f"{part}?{query}" for part in parts]))
        return time.perf_counter() - start


def pages_of(workspace):
    """For each page, a function from a random generator to one of its addresses."""
    ids = {kind: workspace.profiles(kind)["id"].to_list() for kind in PAPER_KINDS}
    alerts = workspace.alerts()["id"].to_list()

    def about(kind, part=""):
        return lambda rng: f"/{kind}/{part}?{urlencode({'id': rng.choice(ids[kind])})}"

    return {
        "queue": lambda rng: "/",
        **({"alert": lambda rng: f"/alerts/{rng.choice(alerts)}/"} if alerts else {}),
        **{kind: about(kind) for kind in PAPER_KINDS},
        "graph": about("user", "graph/"),
        "search": lambda rng: f"/search/?{urlencode({'q': rng.choice(ids['patient'])[:4]})}",
        "outliers": lambda rng: f"/outliers/?kind={rng.choice(PAPER_KINDS)}",
        "explore": lambda rng: f"/explore/?{urlencode(CHOICE | {'kind': 'user'}, doseq=True)}",
        "model": lambda rng: "/model/",
        "data": lambda rng: "/data/",
        "cases": lambda rng: "/cases/",
    }
