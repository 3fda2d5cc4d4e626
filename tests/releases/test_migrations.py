"""A new database skips the migrations, and is the same as one that has been through them all."""

import ast
import re
from collections import Counter

import pytest

from tests import databases, postgres
from tests.site import PACKAGES, ROOT, Site

# Ids follow the order in which the models were met, and differ between any two installations.
ROWS_WITHOUT_IDS = {
    "django_migrations": "SELECT app, name FROM django_migrations",
    "django_content_type": "SELECT app_label, model FROM django_content_type",
    "auth_permission": "SELECT app_label, model, codename, name FROM auth_permission "
    "JOIN django_content_type AS type ON type.id = content_type_id",
}


def empty_site(home):
    return Site(home, databases.SERVER.create_database() if databases.SERVER else "")


def schema(site):
    """Every table, column, constraint, index, trigger and function, in no order."""
    if url := site.env.get("DATABASE_URL"):
        statements = re.sub(r"(?m)^(--|\\).*\n", "", postgres.schema(url)).split(";\n\n")
    else:
        statements = [sql for (sql,) in site.sql("SELECT sql FROM sqlite_master") if sql]
    found = set()
    for statement in (" ".join(one.split()) for one in statements):
        if table := re.fullmatch(r"CREATE TABLE (\S+?) ?\((.*)", statement):
            found |= {(table[1], part.strip(" )")) for part in table[2].split(", ")}
        else:
            found.add(statement)
    return found


def rows(site):
    tables = site.sql(
        "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        if "DATABASE_URL" in site.env
        else "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'sqlite_sequence'"
    )
    return {
        table: Counter(site.sql(ROWS_WITHOUT_IDS.get(table, f'SELECT * FROM "{table}"')))
        for (table,) in tables
    }


@pytest.mark.both_databases
@pytest.mark.usefixtures("django_db_setup")
def test_a_new_database_has_the_schema_triggers_and_rows_of_a_migrated_one(tmp_path):
    new, migrated = empty_site(tmp_path / "new"), empty_site(tmp_path / "migrated")
    assert "Applying" not in new.run("migrate")
    migrated.run("migrate", "contenttypes")
    assert "Applying audit.0001_initial" in migrated.run("migrate")
    assert schema(new) == schema(migrated)
    assert rows(new) == rows(migrated)


def test_no_migration_imports_code_that_a_later_release_may_change():
    live = []
    for path in (path for app in PACKAGES for path in (ROOT / app / "migrations").glob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                within = "." * getattr(node, "level", 0) + (getattr(node, "module", "") or "")
                for name in [within] if within else [alias.name for alias in node.names]:
                    package, *below = name.split(".")
                    if package in ("", *PACKAGES) and below[:1] != ["migrations"]:
                        live.append((path.name, name))
    assert live == []
