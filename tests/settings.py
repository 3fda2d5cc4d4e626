"""The product's settings, on a home and a database of the test run's own."""

import atexit
import os
import shutil
import tempfile

import environ

_home = tempfile.mkdtemp(prefix="metis-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for _name in [n for n in os.environ if n.startswith("METIS_")]:
    del os.environ[_name]
for _name in ("DATABASE_URL", "REDIS_URL", "EMAIL_URL"):
    os.environ.pop(_name, None)
os.environ["METIS_HOME"] = _home

from metis_site.settings import *  # noqa: E402, F403
from metis_site.settings import DATABASES  # noqa: E402

# A file, as in real use, so that threads and locks behave as they do there.
DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
if url := os.environ.get("TEST_DATABASE_URL"):  # tests that start processes still use SQLite
    DATABASES["default"] = environ.Env.db_url_config(url)
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
