"""Django, pointed at one workspace's database at a time."""

import os
import pkgutil
import secrets
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import django
from django.apps import apps
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections
from django.utils import timezone

from pryless.casework.errors import Unavailable
from pryless.errors import Refusal
from pryless.output import write_text
from pryless.settings import Settings
from pryless.store import Store

SQLITE_FILE = "casework.sqlite3"
SECRET_FILE = "secret.key"
REDATING = "redating"
"""The store's note of a change of zone that casework has yet to follow."""
_APPS_WITH_TABLES = ("casework", "sessions", "axes")
_VALIDATORS = "django.contrib.auth.password_validation"


@dataclass(frozen=True)
class _Active:
    store: Store
    identity: tuple[object, ...]


_active: _Active | None = None
_switching = threading.RLock()


def set_up_django() -> None:
    # A notebook runs its cells inside an event loop, where Django would refuse every query. No code here is async.
    os.environ.setdefault("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    settings.configure(
        INSTALLED_APPS=[
            "django.contrib.auth",
            "django.contrib.contenttypes",
            "django.contrib.sessions",
            "django.contrib.messages",
            "axes",
            "pryless.casework",
        ],
        # Roles stand in for Django's groups and permissions, so their tables are never made.
        MIGRATION_MODULES={"auth": None, "contenttypes": None},
        AUTH_USER_MODEL="casework.Account",
        AUTH_PASSWORD_VALIDATORS=[
            {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
            {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
            {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
            {"NAME": f"{_VALIDATORS}.NumericPasswordValidator"},
        ],
        AXES_VERBOSE=False,
        DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
        LOGGING_CONFIG=None,
        USE_I18N=False,
        USE_TZ=True,
        TIME_ZONE="UTC",
    )
    django.setup()


def activate(store: Store, overrides: Mapping[str, Any] | None = None) -> None:
    """Use this workspace's database from now on, creating or migrating it if need be.

    `overrides` are further Django settings. A process works on one workspace at a time.
    """
    global _active
    with _switching:
        for name, value in (overrides or {}).items():
            setattr(settings, name, value)
        site = store.settings
        if _active is None or _active.identity != _identity(store, site):
            _active = None
            with store.lock("casework"):
                _connect_workspace(store, site)
                settings.SECRET_KEY = _secret_key(store.path / SECRET_FILE)
            settings.TIME_ZONE = site.timezone or "UTC"
            timezone.get_default_timezone.cache_clear()  # type: ignore[attr-defined]
            _active = _Active(store, _identity(store, site))
        _drop_stale_connection(DEFAULT_DB_ALIAS)
    # Django renews a lost connection between requests, which a background thread never has.
    if (connection := connections[DEFAULT_DB_ALIAS]).errors_occurred and not connection.in_atomic_block:
        connection.close_if_unusable_or_obsolete()
    if owed := store.note(REDATING):
        from pryless.casework import redating

        redating.complete(store, **owed)


def active_store() -> Store:
    if _active is None:
        raise RuntimeError("Call casework.activate(store) first.")
    return _active.store


def connect(alias: str, place: str | Path) -> None:
    """Point a connection at a PostgreSQL URL or a SQLite file, and bring its tables up to date."""
    options = _sqlite(place) if isinstance(place, Path) else _postgresql(place)
    connections.settings[alias] = connections.configure_settings({DEFAULT_DB_ALIAS: options})[DEFAULT_DB_ALIAS]
    _drop_stale_connection(alias)
    _migrate(alias)


def disconnect(alias: str) -> None:
    global _active
    if alias == DEFAULT_DB_ALIAS:
        _active = None
    connections.settings[alias] = {}
    _drop_stale_connection(alias)
    del connections.settings[alias]


def _connect_workspace(store: Store, site: Settings) -> None:
    """Casework that has vanished must not pass for a new workspace's, with a clean and empty trail."""
    file = store.path / SQLITE_FILE
    if not site.database and (store.path / SECRET_FILE).exists() and not (file.exists() and file.stat().st_size):
        raise Unavailable(
            f"{file} is missing, and with it the accounts, cases and trail. Restore a backup; or, to start them "
            f"anew, delete {SECRET_FILE} in the same folder."
        )
    connect(DEFAULT_DB_ALIAS, site.database or file)
    if site.database and not apps.get_model("casework", "Head").objects.get().entries:
        raise Unavailable("The PostgreSQL database no longer holds this workspace's casework. Restore a backup.")


def _identity(store: Store, site: Settings) -> tuple[object, ...]:
    """What must stay the same for the open connections to be right. A restore swaps the file under its name."""
    file = store.path / SQLITE_FILE
    return file, site.timezone, site.database or (file.exists() and file.stat().st_ino)


def _drop_stale_connection(alias: str) -> None:
    """Each thread has a connection of its own, which only that thread may close."""
    for connection in connections.all(initialized_only=True):
        if connection.alias == alias and connection.settings_dict is not connections.settings[alias]:
            connection.close()
            del connections[alias]


def _secret_key(path: Path) -> str:
    if not path.exists():
        write_text(secrets.token_urlsafe(48), path)
    return path.read_text().strip()


def _sqlite(path: Path) -> dict[str, Any]:
    # SQLite gives its journals the file's mode. Never open a file that exists: closing it would drop SQLite's locks.
    if not path.exists():
        os.close(os.open(path, os.O_CREAT, 0o600))
    return {
        "ENGINE": "pryless.casework.backends.sqlite",
        "NAME": str(path.absolute()),
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }


def _postgresql(url: str) -> dict[str, Any]:
    import dj_database_url

    example = "Give a URL such as postgresql://ACCOUNT:PASSWORD@HOST/DATABASE, with any @, : or / in a part escaped."
    if url.partition("://")[0] not in ("postgres", "postgresql"):
        raise Refusal(f"The database isn't a PostgreSQL URL. {example}")
    if find_spec("psycopg") is None:
        raise Refusal("PostgreSQL needs its driver. In pryless's source folder, run: pip install '.[postgres]'")
    try:
        options: dict[str, Any] = dict(dj_database_url.parse(url, conn_max_age=600, conn_health_checks=True))
    except ValueError:
        raise Refusal(f"The database's URL can't be read. {example}") from None
    if not 0 < len(options["NAME"]) < 64:
        raise Refusal(f"The URL doesn't name a database. {example}")
    options["ENGINE"] = "pryless.casework.backends.postgresql"
    options["OPTIONS"] = {"connect_timeout": 10, **options.get("OPTIONS", {})}
    return options


def _migrate(alias: str) -> None:
    """Compare names first: loading the migrations takes longer than most commands' own work."""
    connection = connections[alias]
    shipped = {
        (label, module.name)
        for label in _APPS_WITH_TABLES
        for module in pkgutil.iter_modules([f"{apps.get_app_config(label).path}/migrations"])
    }
    applied: set[tuple[str, str]] = set()
    if "django_migrations" in connection.introspection.table_names():
        with connection.cursor() as cursor:
            cursor.execute("SELECT app, name FROM django_migrations")
            applied = set(cursor.fetchall())
    if any(label == "casework" for label, _ in applied - shipped):
        raise Refusal("The casework database was written by a newer pryless. Upgrade pryless to open it.")
    if shipped - applied:
        from django.db.migrations.executor import MigrationExecutor

        executor = MigrationExecutor(connection)
        executor.migrate(executor.loader.graph.leaf_nodes())
    head = apps.get_model("casework", "Head").objects.using(alias)
    if not head.exists():
        head.create(pk=1)
