import http.client
import logging
import re
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event
from urllib.parse import urlencode

import pytest
import trustme
from django.apps import apps
from live import Server, command, eventually, new_token
from served import ODD, hospital

from pryless.casework import tokens
from pryless.casework.models import Account, TrailEntry
from pryless.readers import Source
from pryless.web import warming
from pryless.web.cache import Cache
from pryless.web.logs import Discreet
from pryless.web.queries import ids, profiles
from pryless.workspace import Workspace


@contextmanager
def serving(folder, *options):
    arguments = command(folder / "workspace", "serve", "--port", 0, *options)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield int(re.search(r":(\d+)/", process.stdout.readline())[1])
        finally:
            process.terminate()
    assert process.returncode == 0


def fetch(connection, url, **headers):
    with closing(connection):
        connection.request("GET", url, headers={name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        return response, response.read()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_serving_beyond_loopback_needs_tls(pryless, monkeypatch, tmp_path, host):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to listen"))
    assert "--tls-cert" in pryless("serve", "--host", host, status=2).output
    assert list(tmp_path.iterdir()) == []


def test_bad_options_say_what_to_do(pryless, tmp_path):
    (tmp_path / "junk.pem").write_text("junk")
    assert "PEM certificate" in pryless("serve", "--tls-cert", "junk.pem", status=2).output
    assert "IP address" in pryless("serve", "--proxy", "*", status=2).output
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --host or --port" in pryless("serve", "--port", taken.getsockname()[1], status=2).output


def test_the_log_gives_an_errors_place_but_not_its_text():
    try:
        raise ValueError(ODD)
    except ValueError:
        record = logging.LogRecord("django.request", logging.ERROR, "", 0, "Failed: %s", (ODD,), sys.exc_info())
    line = Discreet().format(record)
    assert "test_server.py" in line
    assert "ValueError" in line
    assert ODD not in line


def test_the_cache_shares_work_and_follows_its_tables(empty_site):
    cache, calls, release = Cache(empty_site.store, size=2), [], Event()

    def ask(_=None):
        return cache("key", lambda: (calls.append(1), release.wait(), len(calls))[-1], "accesses")

    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(ask, range(4))
        release.set()
    assert list(answers) == [1] * 4
    empty_site.workspace.import_files([Source.of_bytes("staff.csv", b"user,role\nu,Nurse\n")], "staff")
    assert ask() == 1
    empty_site.workspace.import_files([Source.of_bytes("log.csv", b"time,user,patient\n2024-06-01 10:00,u,p\n")])
    assert ask() == 2
    with pytest.raises(ZeroDivisionError):
        cache("other", lambda: 1 / 0)
    assert cache("other", lambda: 3) == 3


def test_warming_ends_with_the_step_in_hand(site, monkeypatch):
    stop = Event()
    monkeypatch.setattr(ids, "directory", lambda kind: stop.set())
    monkeypatch.setattr(profiles, "typical", lambda kind: pytest.fail("it went on"))
    warming.warm(stop)
    assert stop.is_set()


@pytest.mark.slow
def test_tls(tmp_path, on_database):
    authority, trusting = trustme.CA(), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    authority.configure_trust(trusting)
    (workspace := Workspace(tmp_path / "workspace")).init()
    on_database(workspace.store)
    with serving(tmp_path, "--tls-cert", tmp_path / "server.pem") as port:
        response, page = fetch(http.client.HTTPSConnection("127.0.0.1", port, context=trusting), "/login/")
        assert b"no accounts yet" in page
        assert "Secure" in response.headers["Set-Cookie"]
        assert response.headers["Strict-Transport-Security"]
        secure = http.client.HTTPSConnection("127.0.0.1", port, context=trusting)
        response, script = fetch(secure, "/static/charts/echarts.min.js")
        assert len(script) == int(response.headers["Content-Length"]) > 500_000
        with pytest.raises((http.client.HTTPException, ConnectionError)):
            fetch(http.client.HTTPConnection("127.0.0.1", port), "/login/")

        elsewhere = http.client.HTTPSConnection("127.0.0.1", port, context=trusting, source_address=("127.0.0.7", 0))
        with closing(elsewhere):
            secret = "a" * 32
            headers = {"Cookie": f"csrftoken={secret}", "Origin": f"https://127.0.0.1:{port}"}
            headers |= {"Content-Type": "application/x-www-form-urlencoded", "X-Forwarded-For": "127.0.0.9"}
            elsewhere.request("POST", "/login/", f"username=a&password=b&csrfmiddlewaretoken={secret}", headers)
            assert elsewhere.getresponse().status == 200
    assert TrailEntry.objects.get(action="sign-in failed").summary == "address: 127.0.0.7"
    assert apps.get_model("axes", "AccessAttempt").objects.get().ip_address == "127.0.0.7"


@pytest.mark.slow
@pytest.mark.parametrize(("proxy", "status"), [("127.0.0.1", 200), ("127.0.0.2", 403)])
def test_only_the_stated_proxy_can_vouch_for_tls(tmp_path, proxy, status):
    with serving(tmp_path, "--proxy", proxy) as port:

        def status_of(url, **headers):
            return fetch(http.client.HTTPConnection("127.0.0.1", port), url, **headers)[0].status

        assert status_of("/login/", X_Forwarded_Proto="https", Host="pryless.example") == status
        assert status_of("/login/") == 403
        assert status_of("/health") == 200


@pytest.mark.slow
def test_sigterm_finishes_the_request_in_hand_and_the_log_names_nobody(tmp_path_factory):
    workspace = hospital(tmp_path_factory)
    workspace.status()
    with Server(workspace.path, tokens.issue(Account.objects.get(username="admin"))) as server:
        assert server.call(f"/api/accesses?{urlencode({'patient': ODD})}")[1]["count"] == 3
        assert server.call("/api/onerror")[0] == 404
        with ThreadPoolExecutor(1) as pool:
            with workspace.store.lock("accesses"):  # holds the request up until after the signal
                sent = pool.submit(
                    server.call, "/api/accesses", [{"time": "2024-07-01T10:00", "user": ODD, "patient": ODD}]
                )
                Event().wait(3)
                server.process.terminate()
                Event().wait(1)
            assert sent.result()[1]["added"] == 1
        assert server.process.wait(60) == 0
    log = server.log.read_text()
    assert "GET /api/accesses 200" in log
    assert "onerror" not in log
    assert workspace.check().problems == []


@pytest.mark.slow
def test_the_server_analyses_a_new_log_by_itself(tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    workspace.import_files([Source.of_bytes("log.csv", b"time,user,patient\n2024-06-01 10:00,u,p\n")])
    with Server(workspace.path, new_token(workspace.path)) as server:
        eventually(lambda: server.call("/api/profiles")[1]["count"] == 1, 120)
