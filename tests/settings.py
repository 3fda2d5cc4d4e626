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

if databases.SERVER:
    from metis_site.config.database import database

    DATABASES = {"default": database(databases.SERVER.url, databases.FOLDER)}
