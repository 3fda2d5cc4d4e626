"""A new database skips the migrations, and is the same as one that has been through them all."""

import ast
import re
from collections import Counter

import pytest
from django.db.migrations.loader import MigrationLoader

from tests import databases, postgres
from tests.site import PACKAGES, ROOT, Site

# Ids follow the order in which the models were met, and differ between any two installations.
ROWS_WITHOUT_IDS = {
    "django_migrations": "SELECT app, name FROM django_migrations",
    "django_content_type": "SELECT app_label, model FROM django_content_type",
    "auth_permission": "SELECT app_label, model, codename, name FROM auth_permission "
    "JOIN django_content_type AS type ON type.id = content_type_id",
}

# Its Python and its SQL use a column that is gone by the end, and VACUUM refuses a transaction.
LATER_MIGRATION = """
from django.db import migrations, models

def seed(apps, editor):
    apps.get_model("review", "Note").objects.create(old="kept")

class Migration(migrations.Migration):
    atomic = False
    dependencies = {dependencies}
    operations = [
        migrations.CreateModel("Note", [("old", models.TextField()), ("id", models.AutoField(primary_key=True))]),
        migrations.RunPython(seed),
        migrations.AddField("Note", "new", models.TextField(default="")),
        migrations.RunSQL(['UPDATE review_note SET "new" = "old"', "VACUUM"]),
    ]
"""  # noqa: E501
LAST_MIGRATION = """
from django.db import migrations

class Migration(migrations.Migration):
    dependencies = [("review", "9998_later")]
    operations = [migrations.RemoveField("Note", "old")]
"""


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
    assert "Applying audit.0001_initial" not in new.run("migrate")
    migrated.run("migrate", "contenttypes")
    assert "Applying audit.0001_initial" in migrated.run("migrate")
    assert schema(new) == schema(migrated)
    assert rows(new) == rows(migrated)


@pytest.mark.both_databases
@pytest.mark.usefixtures("django_db_setup")
def test_later_python_and_sql_run_on_the_tables_that_they_were_written_for(tmp_path):
    newest = MigrationLoader(None).graph.leaf_nodes("review")
    (later := tmp_path / "later").mkdir()
    (later / "__init__.py").write_text(f"__path__.append({str(ROOT / 'review/migrations')!r})")
    (later / "9998_later.py").write_text(LATER_MIGRATION.format(dependencies=newest))
    (later / "9999_last.py").write_text(LAST_MIGRATION)
    (tmp_path / "later_settings.py").write_text(
        "from metis_site.settings import *\nMIGRATION_MODULES = {'review': 'later'}"
    )
    site = empty_site(tmp_path / "new")
    site.env |= {"PYTHONPATH": str(tmp_path), "DJANGO_SETTINGS_MODULE": "later_settings"}
    replayed = re.findall(r"Applying (review\.\w+)", site.run("migrate"))
    assert replayed[-2:] == ["review.9998_later", "review.9999_last"]
    assert "review.0001_initial" not in replayed
    assert site.sql("SELECT * FROM review_note") == [(1, "kept")]
    site.run("migrate", "--check")
    assert any("audit_entry" in one and "TRIGGER" in one for one in schema(site))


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
