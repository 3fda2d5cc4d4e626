"""The product's settings, on a home and a database of the test run's own."""

import os
import tempfile

from tests import databases

for _name in [n for n in os.environ if n.startswith("METIS_")]:
    del os.environ[_name]
for _name in ("DATABASE_URL", "REDIS_URL", "EMAIL_URL"):
    os.environ.pop(_name, None)
os.environ["METIS_HOME"] = tempfile.mkdtemp(dir=databases.FOLDER)

from tests.quick_settings import *  # noqa: E402, F403

WHITENOISE_AUTOREFRESH = True  # or each test's client would list every static file

if databases.SERVER:
    from metis_site.config.database import database

    DATABASES = {"default": database(databases.SERVER.url, databases.FOLDER)}
else:
    # One connection makes every kind of statement here, far more than the 128 that SQLite keeps.
    DATABASES["default"]["OPTIONS"]["cached_statements"] = 5_000
