"""The entry point of `metis` and `manage.py`."""

import atexit
import gc
import io
import os
import sys
import tempfile
from contextlib import ExitStack

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import ManagementUtility, get_commands, load_command_class
from django.db import OperationalError

from audit.db.upkeep import why_unusable
from metis_site import APPS, release
from metis_site.config import home

_HELP: tuple[list[str], ...] = ([], ["help"], ["--help"], ["-h"])


class Utility(ManagementUtility):
    def main_help_text(self, commands_only: bool = False) -> str:
        if commands_only:
            return super().main_help_text(commands_only)
        from audit.doors.commands import Command

        lines = [f"Metis {release()}. `metis COMMAND --help` says more.", ""]
        for name, app in sorted(get_commands().items()):
            if app.partition(".")[0] in APPS and isinstance(
                command := load_command_class(app, name), Command
            ):
                lines.append(f"  {name:15} {command.help}")
        return "\n".join([*lines, "", "Django's own work too; `metis help --commands` lists all."])


def load_settings() -> None:
    """Loads the settings now, or exits with a sentence. Django would show a traceback later."""
    try:
        __import__(os.environ.setdefault("DJANGO_SETTINGS_MODULE", "metis_site.settings"))
    except ImproperlyConfigured as error:
        sys.exit(str(error))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that lacks a character escapes it
        sys.stdout.reconfigure(errors="backslashreplace")
        if sys.platform == "win32":  # or a pipe would get a local code page, and doubled line ends
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    atexit.register(gc.freeze)  # the last collection would be a fifth of a short command
    words = sys.argv[1:]
    if words in (["version"], ["--version"]):
        sys.stdout.write(f"{release()}\n")
        return
    with ExitStack() as stack:
        if _needs_no_site(words) and not os.environ.get("METIS_HOME"):
            os.environ["METIS_HOME"] = stack.enter_context(tempfile.TemporaryDirectory())
        _run()


def _needs_no_site(words: list[str]) -> bool:
    """These leave no `.metis` behind, and work in a folder that cannot be written to."""
    flags = {word.partition("=")[0] for word in words}
    if words[:1] == ["guard"]:
        return words[1:2] == ["init"] or bool(os.environ.get("METIS_URL"))
    return words in _HELP or (words[:2] == ["audit", "verify"] and "--file" in flags)


def _run() -> None:
    load_settings()
    if sys.argv[1:2] != ["restore"] and home.restore_mark_in(settings.METIS_HOME).exists():
        sys.exit(home.RESTORE_UNFINISHED)
    try:
        Utility(sys.argv).execute()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except OperationalError as error:  # from Django's own commands, such as `migrate`
        sys.exit(why_unusable(error))
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
