"""Settings, read from the environment. docs/reference.md lists the variables."""

from pathlib import Path

import environ

from metis_site.home import open_home, stored_secret

env = environ.Env()
PACKAGE = Path(__file__).resolve().parent

METIS_HOME = open_home(env.str("METIS_HOME", "") or ".metis")
SECRET_KEY = env.str("METIS_SECRET_KEY", "") or stored_secret(METIS_HOME / "keys" / "secret_key")
DEBUG = False

INSTALLED_APPS = [
    "metis_site",
    "retrieval",
    "review",
    "fragments",
    "audit",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "guardian",
    "simple_history",
]

METIS_EMBEDDED_DATABASE = not env.str("DATABASE_URL", "")
DATABASES = {
    "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": METIS_HOME / "metis.sqlite3"}
    if METIS_EMBEDDED_DATABASE
    else env.db_url("DATABASE_URL")
}
if DATABASES["default"]["ENGINE"] == "django.db.backends.sqlite3":
    DATABASES["default"]["CONN_MAX_AGE"] = None
    DATABASES["default"]["OPTIONS"] = {
        # A writer takes its lock at BEGIN, so it waits there and never fails halfway.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        # secure_delete overwrites erased words in the file itself.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "audit.Participant"
AUTHENTICATION_BACKENDS = [
    "django.contrib.auth.backends.ModelBackend",
    "guardian.backends.ObjectPermissionBackend",
]
ANONYMOUS_USER_NAME = None

# A wheel carries the templates inside this package; a checkout has them beside it.
_TEMPLATES = (
    PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"
)
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": [_TEMPLATES]}]

LANGUAGE_CODE = "en-gb"
TIME_ZONE = "UTC"
USE_TZ = True

# Everything goes to stderr: under `metis mcp`, stdout belongs to the protocol.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "WARNING"}},
}
