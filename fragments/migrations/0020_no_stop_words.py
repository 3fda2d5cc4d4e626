"""Has PostgreSQL index every word, as SQLite does. Its English drops "off", "not" and "before"."""

from typing import Any

from django.db import migrations

# A replica and a restore have an empty search path, so the function keeps today's.
_INDEX_WITH = (
    "CREATE OR REPLACE FUNCTION metis_index_section() RETURNS trigger LANGUAGE plpgsql "
    "SET search_path FROM CURRENT AS $$ BEGIN "
    "new.vector := setweight(to_tsvector('{0}', new.heading), 'A') || to_tsvector('{0}', new.body); "
    "RETURN new; END $$"
)
_REINDEX = "UPDATE fragments_indexedsection SET vector = NULL"  # the trigger fills it in
FORWARDS = [
    "CREATE TEXT SEARCH DICTIONARY metis_stems (TEMPLATE = snowball, LANGUAGE = english)",
    "CREATE TEXT SEARCH CONFIGURATION metis_words (COPY = english)",
    "ALTER TEXT SEARCH CONFIGURATION metis_words ALTER MAPPING REPLACE english_stem WITH metis_stems",
    _INDEX_WITH.format("metis_words"),
    _REINDEX,
]
BACKWARDS = [
    _INDEX_WITH.format("english"),
    _REINDEX,
    "DROP TEXT SEARCH DICTIONARY metis_stems CASCADE",
]


def _on_postgresql(statements: list[str]) -> Any:
    def run(apps: Any, editor: Any) -> None:
        for statement in statements if editor.connection.vendor == "postgresql" else ():
            editor.execute(statement, params=None)

    return run


class Migration(migrations.Migration):
    dependencies = [("fragments", "0019_weekly_notice")]

    operations = [migrations.RunPython(_on_postgresql(FORWARDS), _on_postgresql(BACKWARDS))]
