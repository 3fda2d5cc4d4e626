"""Backups and the daily verification find damage in the database."""

import os

import psycopg
import pytest

from tests import postgres
from tests.site import eventually

pytestmark = pytest.mark.after_the_demo


@pytest.mark.only_on("sqlite")
def test_a_damaged_search_index_is_reported_backed_up_and_mended(site, tmp_path):
    site.sql("UPDATE fragments_fts_procedural_data SET block = x'00000000ffffff' WHERE id = 10")
    made = site.attempt("backup", tmp_path / "damaged")
    assert (made.returncode, "metis sweep --reindex" in made.stdout) == (2, True), made.stderr
    site.run("sweep", "--reindex")
    assert "The record verifies" in site.run("backup", tmp_path / "mended")
    ((indexed,),) = site.sql("SELECT count(*) FROM fragments_fts_procedural_docsize")
    assert indexed > 0


@pytest.mark.only_on("sqlite")
def test_a_damaged_table_makes_no_backup(site, tmp_path):
    with site.connect() as database:  # the index then no longer fits its table
        database.execute("PRAGMA writable_schema=ON")
        database.execute(
            "UPDATE sqlite_master SET sql = replace(sql, '\"store\"', '\"body\"') "
            "WHERE name = 'sections_by_scope'"
        )
    made = site.attempt("backup", tmp_path / "backup")
    assert (made.returncode, "is damaged" in made.stderr) == (1, True)
    assert not (tmp_path / "backup").exists()


@pytest.mark.only_on("postgresql")
def test_a_damaged_page_of_postgresql_is_reported(site, tmp_path):
    site.env["PATH"] = os.pathsep.join([str(postgres.programs()), site.env["PATH"]])
    with postgres.cluster() as cluster:
        url = cluster.create_database()
        postgres.copy_database(site.env["DATABASE_URL"], url)
        site.env["DATABASE_URL"] = url

        def damage(relation):
            ((path,),) = site.sql(f"SELECT pg_relation_filepath('{relation}')")
            cluster.stop()
            with (cluster.data / path).open("r+b") as file:
                file.seek(8_000)
                file.write(b"damage")
            cluster.start()

        damage("sections_by_scope")
        with pytest.raises(psycopg.errors.DataCorrupted):
            site.sql("UPDATE fragments_indexedsection SET scoped_by = scoped_by + 1")
        made = site.attempt("backup", tmp_path / "index")
        assert (made.returncode, "a damaged page" in made.stdout) == (2, True), made.stderr

        damage("fragments_indexedsection")
        made = site.attempt("backup", tmp_path / "table")
        assert (made.returncode, "pg_dump failed" in made.stderr) == (1, True)


@pytest.mark.both_databases
def test_a_server_verifies_by_itself_and_raises_the_alarm(site):
    site.run("member", "add", "human:audrey", "--role", "auditor", "--email", "audrey@example.org")
    site.sql("UPDATE audit_policy SET quorum = 1")
    site.sql("UPDATE audit_chain SET verified_at = NULL")
    alarms = "SELECT details FROM metis_site_delivery WHERE kind = 'record.verification_failed'"
    with site.serving():
        assert "Faults found: 1." in str(eventually(lambda: site.sql(alarms)))
