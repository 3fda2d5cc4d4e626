"""The Django project, and what spans the apps."""

import os
import time

APPS = ("metis_site", "retrieval", "review", "fragments", "audit")
STARTED_AT = time.time()  # of this process, before the slow imports


def release() -> str:
    from importlib.metadata import version

    return version("metis-site")


def setup() -> None:
    """Make the verbs usable from a script. Call it before importing them."""
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "metis_site.settings")
    django.setup()

    from audit.db.upkeep import prepare_database

    prepare_database()
