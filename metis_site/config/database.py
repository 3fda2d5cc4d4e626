"""`DATABASE_URL` and `DATABASE_POOL_MODE`"""

import sqlite3
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from metis_site.config import variables

# Each web process has this many threads for Django, and as many again for remote MCP.
THREADS = 8

OLDEST_SQLITE = (3, 34)

# A writer holds its workspace's lock. If it hangs, the others get a 503 rather than hang too. If
# its host vanishes, the server notices in seconds and not in the two hours that TCP takes.
_ON_THE_SERVER = {
    "lock_timeout": "10s",
    "tcp_keepalives_idle": "10s",
    "tcp_keepalives_interval": "5s",
    "tcp_user_timeout": "20s",
}

_EXAMPLE = "as postgres://metis:PASSWORD@db.example.org/metis, with the password percent-encoded"


def database(url: str, home: Path) -> dict[str, Any]:
    if not url:
        return _sqlite(home / "metis.sqlite3")
    scheme = url.partition("://")[0]
    try:
        parsed = environ.Env.db_url_config(url) if scheme in _SCHEMES else {}
        if "#" in url or "@" in urlsplit(url).path:  # a password's own, which cut the URL short
            parsed = {}
    except ValueError:
        parsed = {}
    if not parsed.get("NAME") or parsed["NAME"] == ":memory:":
        raise ImproperlyConfigured(f"DATABASE_URL does not name a database; give it {_EXAMPLE}.")
    return _SCHEMES[scheme](parsed)


def _sqlite(path: Path | str) -> dict[str, Any]:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise ImproperlyConfigured(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Metis needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))} or later; use a newer Python, or PostgreSQL."
        )
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A writer takes its lock at BEGIN, so it waits there and never fails halfway.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            # secure_delete overwrites erased words in the file itself.
            # A thread's cache is dropped whenever another writes, so a large one is only memory.
            "init_command": (
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON; "
                "PRAGMA cache_size=-500"
            ),
        },
    }


def _postgresql(parsed: dict[str, Any]) -> dict[str, Any]:
    if not find_spec("psycopg"):
        raise ImproperlyConfigured(
            "DATABASE_URL names PostgreSQL, whose driver is not installed; "
            "run `pip install -r requirements/production.txt`."
        )
    options = {
        "application_name": "metis",
        "connect_timeout": 10,
        # So that a server which vanishes without closing its sockets hangs no caller for long.
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 20_000,
    }
    if not (pool_mode := _pool_mode()):  # a pooler refuses these, since its sessions are shared
        options["options"] = " ".join(f"-c {name}={to}" for name, to in _ON_THE_SERVER.items())
    options |= parsed.get("OPTIONS", {})
    keeps_sessions = pool_mode != "transaction"
    _refuse_unknown(options)
    # This reaches only the queries of `audit.db.prepared`.
    options["prepare_threshold"] = 2 if keeps_sessions else None
    # A writer must see what was committed while it waited for the lock, whatever the default is.
    options["isolation_level"] = 2  # psycopg's number for READ COMMITTED
    return {
        **parsed,
        "ENGINE": "django.db.backends.postgresql",
        # The threads are few and each keeps its own connection, so none ever waits for another's.
        "CONN_MAX_AGE": 3_600,
        "CONN_HEALTH_CHECKS": True,
        "DISABLE_SERVER_SIDE_CURSORS": not keeps_sessions,
        "POOL_MODE": pool_mode,
        "OPTIONS": options,
    }


def _pool_mode() -> str:
    if (mode := variables.text("DATABASE_POOL_MODE")) not in ("", "session", "transaction"):
        raise ImproperlyConfigured(
            f"DATABASE_POOL_MODE is {mode!r}; give the pooler's pool_mode, transaction or session."
        )
    return mode


def _refuse_unknown(options: dict[str, Any]) -> None:
    from psycopg.pq import Conninfo

    known = {option.keyword.decode() for option in Conninfo.get_defaults()}
    if unknown := sorted(set(options) - known):
        raise ImproperlyConfigured(
            f"DATABASE_URL has the option {unknown[0]!r}, which PostgreSQL does not know."
        )


_SCHEMES = {
    "postgres": _postgresql,
    "postgresql": _postgresql,
    "sqlite": lambda parsed: _sqlite(parsed["NAME"]),
}
