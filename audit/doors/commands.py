"""The base of every `metis` command: verbs, `--workspace`, `--json`, and refusals as sentences."""

import json
import re
import sys
import time
import unicodedata
from argparse import Action, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NoReturn, TypeVar

from django.core.management.base import BaseCommand, OutputWrapper
from django.db import OperationalError
from django.utils import timezone

from audit.db.upkeep import prepare_database, why_unusable
from audit.doors.verbs import Result, declared_input
from audit.people.actors import Actor
from audit.people.roles import Channel
from audit.people.workspaces import find_workspace
from audit.refusals import Refusal

Handler = Callable[[Namespace], None]
Outcome = TypeVar("Outcome")


class _Once(Action):
    """argparse keeps the last of two values in silence."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        if self.is_repeated(namespace):
            parser.error(f"{flag} is given twice; give it once")
        setattr(namespace, self.dest, values)

    def is_repeated(self, namespace: Namespace) -> bool:
        given = vars(namespace).setdefault("_given", [])
        given.append(self.dest)
        return bool(given.count(self.dest) > 1)


class YesOrNo(BooleanOptionalAction, _Once):
    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        if self.is_repeated(namespace):
            parser.error(f"give just one of {' and '.join(self.option_strings)}")
        super().__call__(parser, namespace, values, flag)


class _InertOutput(OutputWrapper):
    """All that a command writes passes through this, so no command can forget to escape it."""

    def __init__(self, output: OutputWrapper) -> None:
        self._output = self._out = output

    def write(self, msg: str = "", style_func: Any = None, ending: str | None = None) -> None:
        self._output.write(printable(msg), style_func, ending)


class Command(BaseCommand):
    requires_system_checks: list[str] = []

    def add_verb(
        self, parser: ArgumentParser, name: str, handler: Handler, *words: str, actor: str = ""
    ) -> ArgumentParser:
        """Add `metis COMMAND name WORDS`. The handler's docstring is its help.

        With `actor`, it requires `--as`, and that is the help for it.
        """
        if not hasattr(self, "_verbs"):
            self._verbs = parser.add_subparsers(dest="verb", required=True)
        added = self._verbs.add_parser(name, help=handler.__doc__, description=handler.__doc__)
        self.handle_with(added, handler)
        for word in words:
            added.add_argument(word, metavar=word.rpartition("_")[2].upper())  # key_id reads ID
        if actor:
            added.add_argument("--as", dest="actor", metavar="URI", required=True, help=actor)
        return added

    def handle_with(self, parser: ArgumentParser, handler: Handler) -> ArgumentParser:
        """Call it before adding the command's own arguments."""
        self._refusing(parser).register("action", None, _Once)
        parser.add_argument("--workspace", metavar="ID", help="default: the active one")
        parser.add_argument("--json", action="store_true", help="print JSON")
        parser.set_defaults(handler=handler)
        return parser

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> Any:
        vars(self).pop("_verbs", None)
        return self._refusing(super().create_parser(prog_name, subcommand, **kwargs))

    def handle(self, *args: Any, **options: Any) -> None:
        self.options = Namespace(**options)
        self.stdout, self.stderr = _InertOutput(self.stdout), _InertOutput(self.stderr)
        try:
            if self.needs_database():
                prepare_database()
            options["handler"](self.options)
        except Refusal as refusal:
            self.fail(str(refusal))
        except OperationalError as error:
            self.fail(why_unusable(error))

    def needs_database(self) -> bool:
        return True

    def progress(self, what: str) -> Callable[[int, int], None]:
        """Reports on standard error, every two seconds, so short jobs say nothing."""
        last = time.monotonic()

        def report(done: int, total: int) -> None:
            nonlocal last
            if time.monotonic() - last >= 2:
                last = time.monotonic()
                self.stderr.write(f"{done:,} of {total:,} {what}.", style_func=str)

        return report

    def fail(self, sentence: str) -> NoReturn:
        self.stderr.write(printable(sentence))  # the parser fails before `handle` runs
        sys.exit(1)

    def call(self, verb: Callable[..., Outcome], **more: Any) -> Outcome:
        """Call a verb with the options that are named as its arguments."""
        options = vars(self.options)
        given = {
            name: options[name] for name in declared_input(verb).model_fields if name in options
        }
        return verb(self.actor(), **given | more)

    def actor(self) -> Actor:
        """The member whom `--as` names, or else the operator."""
        uri = getattr(self.options, "actor", None)
        return self.operator() if uri is None else self.acting_as(uri)

    def operator(self) -> Actor:
        workspace = find_workspace(workspace=self.options.workspace)
        return Actor.operator(workspace, Channel.COMMAND_LINE)

    def acting_as(self, uri: str) -> Actor:
        workspace = find_workspace(workspace=self.options.workspace)
        return Actor.named(workspace, uri, Channel.COMMAND_LINE)

    def show(self, result: Result | Sequence[Result] | Any, text: str) -> None:
        if self.options.json:
            text = json.dumps(result, indent=2, default=Result.as_json)
        self.stdout.write(text)

    def _refusing(self, parser: ArgumentParser) -> ArgumentParser:
        """Have a wrong command line refused like any other bad input."""
        vars(parser)["error"] = partial(self._misused, parser.prog)
        return parser

    def _misused(self, program: str, message: str) -> NoReturn:
        self.fail(f"{message[0].upper()}{message[1:]}; see `{program} --help`.")


# Tables and lists for a terminal. Users' text cannot move the cursor or forge a row.

# Control characters other than tabs and line ends, and the marks that reorder a line.
_STEERING = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


def printable(text: str) -> str:
    """Escapes what a terminal would obey. JSON text still means the same afterwards."""
    return _STEERING.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def as_cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return f"{timezone.localtime(value):%Y-%m-%d %H:%M}"
    if isinstance(value, list | tuple):
        parts = [*map(as_cell, value)]
        joined = (part + (" " if part.endswith(".") else "; ") for part in parts[:-1])
        return "".join([*joined, *parts[-1:]]) or "-"
    text = " ".join(("" if value is None else str(value)).split())
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text) or "-"


def as_table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> str:
    lines = [[heading.upper() for heading in headings], *([*map(as_cell, row)] for row in rows)]
    if len(lines) == 1:
        return empty
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(_padded, line, widths)).rstrip() for line in lines)


def as_details(pairs: Mapping[str, object]) -> str:
    width = max(map(_width, pairs))
    return "\n".join(f"{_padded(name, width)}  {as_cell(value)}" for name, value in pairs.items())


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))
