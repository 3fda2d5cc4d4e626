"""The database's disk fills up. It is a small tmpfs, in a mount namespace of its process's own.

`make trial-disk` runs it, and `make test` does not, since many containers forbid such namespaces.
"""

from contextlib import ExitStack
from pathlib import Path

import pytest

from tests import databases, postgres
from tests.faults.traffic import WORKSPACE, RemoteAgent, new_agents_key
from tests.site import eventually, free_port, listens, program

pytestmark = [pytest.mark.after_the_demo, pytest.mark.both_databases]

# The folder's files move to the new disk. The command is not root there, as PostgreSQL insists.
_MOUNT = """cd "$0" && mount -t tmpfs -o size=64m,mode=700 small "$0" && cp -a . "$0" && cd / &&
: > "$0/filler" && exec unshare --map-user=1 --map-group=1 "$@" """


def on_a_small_disk(folder):
    return [program("unshare"), "--map-root-user", "--mount", "sh", "-c", _MOUNT, str(folder)]


def fill(process, folder):
    filler = Path(f"/proc/{process.pid}/root{folder}/filler")
    with filler.open("wb", buffering=0) as file, pytest.raises(OSError, match="No space"):
        file.writelines([bytes(2**20)] * 65)  # a mebibyte more than the disk holds
    return filler


def test_the_site_is_not_ready_while_its_disk_is_full_and_recovers_by_itself(site):
    key, port = new_agents_key(site), free_port()
    site.run("member", "add", "agent:line", "--role", "agent", "--role", "auditor")
    serve = [*site.command, "serve", "--port", str(port)]
    with ExitStack() as stack:
        if databases.SERVER:
            cluster = stack.enter_context(postgres.cluster())
            url = cluster.create_database()
            postgres.copy_database(site.env["DATABASE_URL"], url)
            site.env["DATABASE_URL"], disk = url, cluster.data / "base"
            cluster.stop()
            cluster.start(under=on_a_small_disk(disk))
            stack.enter_context(site.running(serve))
            holder = cluster.process
        else:
            disk = site.home
            holder = stack.enter_context(site.running([*on_a_small_disk(disk), *serve]))
        eventually(lambda: listens(port) or holder.poll() is not None)
        agent = RemoteAgent(f"http://127.0.0.1:{port}", key)
        assert agent.http.get("/readyz").status_code == 200
        assert agent.rest()["guidance"]

        filler = fill(holder, disk)
        eventually(lambda: agent.rest() is None)  # once the room inside its files is used up
        eventually(lambda: agent.http.get("/readyz").status_code == 503, seconds=10)
        assert "disk may be full" in agent.http.get("/readyz").json()["detail"]
        assert agent.http.get("/healthz").status_code == 200

        filler.write_bytes(b"")
        eventually(lambda: agent.http.get("/readyz").status_code == 200)
        assert agent.rest()["guidance"]
        verified = agent.http.get(f"/v1/workspaces/{WORKSPACE}/audit/verify")
        assert verified.json()["verified"]
