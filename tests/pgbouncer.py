"""PgBouncer in transaction mode on loopback, in front of a `tests.postgres` server."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from tests.postgres import Server
from tests.site import eventually, free_port, listens, running

# Those of docs/operating/several-hosts.md.
DOCUMENTED = {
    "pool_mode": "transaction",
    "query_wait_timeout": 10,
    "server_login_retry": 1,
    "tcp_keepalive": 1,
    "tcp_keepidle": 10,
    "tcp_keepintvl": 5,
    "tcp_user_timeout": 20_000,
}
# Each transaction gets a wiped session, so code that leans on one fails at once and not by chance.
UNFORGIVING = {"server_reset_query_always": 1, "server_round_robin": 1}


class Pooled(Server):
    """Its databases' URLs lead through the pooler. It makes and drops them directly."""

    def __init__(self, url, direct):
        super().__init__(url)
        self.direct = Server(direct)

    def create_database(self, like=None):
        if like:  # the pooler's idle connections would keep it from being copied
            self.execute(
                "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity "
                f"WHERE datname = '{urlsplit(like).path[1:]}'"
            )
        return super().create_database(like)

    def execute(self, statement):
        self.direct.execute(statement)


@contextmanager
def pooler(server, **changes):
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "PgBouncer is not installed"
    direct, port = urlsplit(server.url), free_port()
    with tempfile.TemporaryDirectory(prefix="metis-pgbouncer-") as name:
        folder = Path(name)
        settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": port,
            "unix_socket_dir": "",
            "auth_type": "scram-sha-256",
            "auth_file": folder / "users",
            "auth_user": direct.username,
            "max_client_conn": 500,
            **DOCUMENTED,
            **UNFORGIVING,
            **changes,
        }
        if os.geteuid() == 0:  # it refuses to run as root
            shutil.chown(folder, "nobody")
            settings["user"] = "nobody"
        (folder / "users").write_text(f'"{direct.username}" "{direct.password}"\n')
        (folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={direct.port}\n[pgbouncer]\n"
            + "".join(f"{setting} = {value}\n" for setting, value in settings.items())
        )
        with (
            (folder / "log").open("w") as log,
            running([program, folder / "ini"], stderr=log) as process,
        ):
            eventually(lambda: listens(port) or process.poll() is not None)
            assert process.poll() is None, (folder / "log").read_text()
            yield Pooled(server.url.replace(f":{direct.port}/", f":{port}/"), server.url)
