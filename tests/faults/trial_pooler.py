"""What is particular to PgBouncer. `make test-pgbouncer` runs it, and `make test` does not."""

import time

import pytest

from tests import pgbouncer, postgres
from tests.faults.traffic import RemoteAgent, every_door, new_agents_key
from tests.plant import AT_THE_PUMP

pytestmark = [pytest.mark.only_on("postgresql"), pytest.mark.after_the_demo]


@pytest.fixture
def server(site):
    """A server of the site's own, with a copy of its database, and a zone far from UTC."""
    with postgres.cluster(timezone="Asia/Kathmandu") as own:
        postgres.copy_database(site.env["DATABASE_URL"], own.url)
        site.env["DATABASE_POOL_MODE"] = "transaction"
        yield own


@pytest.fixture
def pooled(site, server):
    server.execute("ALTER ROLE metis SET lock_timeout = '10s'")
    with pgbouncer.pooler(server, default_pool_size=4) as pooled:
        site.env["DATABASE_URL"] = pooled.url
        yield pooled


def test_a_pooler_that_was_not_declared_is_named(site, pooled):
    del site.env["DATABASE_POOL_MODE"]
    assert "set DATABASE_POOL_MODE" in site.attempt("workspace", "list").stderr


def test_so_is_one_that_ignores_our_options(site, server):
    del site.env["DATABASE_POOL_MODE"]
    with pgbouncer.pooler(server, ignore_startup_parameters="options") as pooled:
        site.env["DATABASE_URL"] = pooled.url
        assert "set DATABASE_POOL_MODE" in site.attempt("workspace", "list").stderr


def test_a_role_with_no_lock_timeout_is_refused(site, server):
    with pgbouncer.pooler(server) as pooled:
        site.env["DATABASE_URL"] = pooled.url
        assert "ALTER ROLE metis SET lock_timeout" in site.attempt("workspace", "list").stderr


def test_a_stuck_writer_keeps_no_caller_for_ever(site, pooled):
    key = new_agents_key(site)
    with site.serving() as web, site.connect() as stuck:
        agent = RemoteAgent(web["url"], key)
        with stuck.transaction():
            stuck.execute("SELECT 1 FROM audit_chain FOR UPDATE")
            assert agent.rest(AT_THE_PUMP) is None
        assert agent.rest(AT_THE_PUMP)["guidance"]


def test_every_door_comes_back_when_the_server_behind_the_pooler_does(site, server, pooled):
    with every_door(site, new_agents_key(site)) as traffic:
        server.stop("immediate")
        traffic.until_each_door(answers=False, times=1)
        server.start()
        back = time.monotonic()
        traffic.until_each_door(answers=True)
        print(f"Every door had answered thrice after {time.monotonic() - back:.1f} s")
    answers, _ = traffic.check_all_is_on_record(site)
    assert all(answer["guidance"] for answer in answers)
