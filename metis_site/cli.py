"""The entry point of `metis` and `manage.py`."""

import atexit
import gc
import io
import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError

from audit.database import why_unusable


def load_settings() -> None:
    """Or exit with a sentence. Django defers a settings error until it can only show a trace."""
    try:
        __import__(os.environ.setdefault("DJANGO_SETTINGS_MODULE", "metis_site.settings"))
    except ImproperlyConfigured as error:
        sys.exit(str(error))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that lacks a character escapes it
        sys.stdout.reconfigure(errors="backslashreplace")
    atexit.register(gc.freeze)  # the last collection would be a fifth of a short command
    load_settings()
    try:
        execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except OperationalError as error:  # from Django's own commands, such as `migrate`
        sys.exit(why_unusable(error))
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
