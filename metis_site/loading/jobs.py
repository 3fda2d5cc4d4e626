"""The console's previews and loads. A long one runs in a process of its own, and shows progress.

That keeps its memory and its time from the server, which goes on answering agents. Its state is
kept in a file beside the upload, so any web worker can show how far it is.
"""

import pickle
import secrets
import time
from base64 import b64encode
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import metis_site
from audit.db.locks import Held, locked
from audit.doors import files
from audit.people.actors import Actor
from audit.refusals import Conflict, Refusal
from fragments.quorum import loosening
from metis_site.loading import kinds, loader, rows, tables, uploads
from metis_site.loading.columns import Columns
from metis_site.loading.documents import collection
from metis_site.loading.models import ColumnMapping
from metis_site.loading.rows import FileChoices, Progress, no_progress
from metis_site.ops import background
from metis_site.ops.capped_child import Child
from retrieval.scenarios import previews

SHOWN = 200
AT_ONCE_BYTES = 30_000  # a file up to this size is answered within its request


@dataclass
class Layout:
    """A table's columns, for a person to choose among."""

    samples: dict[str, list[str]] = field(default_factory=dict)  # by heading
    chosen: dict[str, str] = field(default_factory=dict)  # by field, a heading
    sheets: list[str] = field(default_factory=list)
    is_remembered: bool = False
    is_documents: bool = False
    pages: list[tuple[str, int, str]] = field(default_factory=list)  # flagged: file, number, text


@dataclass
class Outcome:
    asked: dict[str, Any]  # the job, as a page can carry it
    layout: Layout
    refusal: str = ""
    summary: loader.Loaded | None = None  # with its long lists cut short
    fields_changed: dict[str, int] = field(default_factory=dict)
    first_rows: list[dict[str, str]] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)  # of the layout's pages, as JPEG in base 64
    touched: loosening.Impact | None = None
    scenarios: previews.Preview | None = None  # the saved ones that it would break
    overwrites: str = ""  # empty if there is nothing to load


@dataclass
class Load:
    """A preview or, with the `Plan.digest` of that preview as `asked["seen"]`, a load."""

    actor: Actor
    asked: dict[str, Any]

    @property
    def is_quick(self) -> bool:
        with suppress(FileNotFoundError):
            return uploads.path(self.asked["token"]).stat().st_size <= AT_ONCE_BYTES
        return True

    def run(self, progress: Progress = no_progress) -> Outcome:
        outcome = Outcome(self.asked, Layout())
        try:
            self._run(outcome, progress)
        except Refusal as refusal:
            outcome.refusal = str(refusal)
            if isinstance(refusal, tables.WhichSheet):
                outcome.layout.sheets = refusal.titles
        finally:
            if "seen" in self.asked:
                for token in filter(None, (self.asked["token"], self.asked["listing"][1])):
                    uploads.forget(token)
        return outcome

    def start(self) -> str:
        """Returns the name to ask `state_of` about."""
        # A preview holds some of the file's words, so it is named to be forgotten with the file.
        name = ("" if "seen" in self.asked else self.asked["token"]) + secrets.token_hex(16)
        held, last_told = ExitStack(), 0.0
        held.enter_context(locked(uploads.path(f"{name}.lock")))

        def tell(state: object) -> None:
            files.write_whole(uploads.path(f"{name}.state"), pickle.dumps(state))
            uploads.path(f"{name}.lock").touch()  # so that the sweep leaves it

        def progress(what: str, done: int, total: int) -> None:
            nonlocal last_told
            if time.monotonic() - last_told > 0.5:
                last_told = time.monotonic()
                tell((what, done, total))

        def work() -> None:
            with held, Child() as child:
                child.call(metis_site.setup)
                tell(child.call(self.run, progress=progress))

        background.Job("load", work).start()
        return name

    def _run(self, outcome: Outcome, progress: Progress) -> None:
        kind, name, (listing_name, listing) = (self.asked[k] for k in ("kind", "name", "listing"))
        kinds.kind_named(kind)(self.actor).admit()
        data = uploads.read(self.asked["token"])
        choices = FileChoices(
            **self.asked["choices"],
            listing=(listing_name, uploads.read(listing)) if listing else None,
        )
        choices = self._lay_out(outcome.layout, data, choices)
        self.asked["choices"] |= {n: getattr(choices, n) for n in ("renamed", "ignored", "values")}
        planned = loader.plan(self.actor, kind, name, data, choices, progress)
        summary = planned.summary
        if "seen" not in self.asked:
            affected = planned.kind.affected(planned.to_save)
            outcome.touched = (
                loosening.touched(self.actor.workspace.pk, affected) if affected else None
            )
            outcome.scenarios = previews.of_loading(self.actor.workspace.pk, planned.to_save)
            outcome.overwrites = planned.digest if planned.to_save else ""
            for path, page in planned.flagged:
                outcome.layout.pages.append((path, page.number, page.text))
                outcome.pictures.append(b64encode(page.picture).decode())
            outcome.first_rows = [
                {k: str(v)[:2_000] for k, v in row.cells.items() if v} for row in planned.first_rows
            ]
        elif summary.errors or planned.digest != self.asked["seen"]:
            raise Conflict("Nothing was loaded: the workspace has changed. Preview it again.")
        else:
            summary = loader.apply_plan(planned, progress)
            if choices.renamed or choices.ignored:
                self._remember(outcome.layout, choices)
        outcome.fields_changed = dict(Counter(one.field for one in summary.differences))
        rarest_first = sorted(
            summary.differences, key=lambda one: outcome.fields_changed[one.field]
        )
        lists: dict[str, list[Any]] = {
            "errors": summary.errors,
            "left_out": summary.left_out,
            "differences": rarest_first,
        }
        outcome.summary = summary.model_copy(update={k: some[:SHOWN] for k, some in lists.items()})

    def _lay_out(self, layout: Layout, data: bytes, choices: FileChoices) -> FileChoices:
        """Fills in the layout, and returns the choices with any columns remembered for it."""
        kind, name = kinds.kind_named(self.asked["kind"]), self.asked["name"]
        usual = Columns(kind.required, kind.optional)
        if kind is kinds.Procedures and collection.files_in(name, data, usual, choices) is not None:
            layout.is_documents = True
            return choices
        columns = Columns(kind.required, kind.optional, choices.renamed, choices.ignored)
        try:
            table = rows.table_in(name, data, columns, choices)
        except Refusal:
            return choices  # planning gives the cause
        layout.sheets, layout.samples = table.sheets, {one: [] for one in table.header if one}
        with suppress(Refusal):
            for line in islice(table.lines, 20):
                for heading, cell in zip(table.header, line.cells, strict=True):
                    if (
                        heading
                        and (text := cell.strip()[:40])
                        and text not in layout.samples[heading]
                    ):
                        layout.samples[heading].append(text)
        known = ColumnMapping.objects.filter(**self._key(layout)).first()
        if known and not (choices.renamed or choices.ignored):
            layout.is_remembered = True
            choices = replace(
                choices, renamed=known.columns, ignored=list(layout.samples), values=known.values
            )
            columns = Columns(kind.required, kind.optional, choices.renamed, choices.ignored)
        with suppress(Refusal):
            columns.places(table.header)
        layout.chosen = columns.found
        return choices

    def _key(self, layout: Layout) -> dict[str, Any]:
        header = ColumnMapping.digest_of(list(layout.samples))
        return {"workspace": self.actor.workspace, "kind": self.asked["kind"], "header": header}

    def _remember(self, layout: Layout, choices: FileChoices) -> None:
        if layout.chosen:
            ColumnMapping.objects.update_or_create(
                **self._key(layout), defaults={"columns": layout.chosen, "values": choices.values}
            )


def state_of(name: str) -> Outcome | tuple[str, int, int]:
    """The outcome, or else how far the job is."""
    state, is_running = None, True
    # The job's lock is held from before its name is given out until after its outcome is written.
    with suppress(Held), locked(uploads.path(f"{name}.lock"), patience=0):
        is_running = False
    with suppress(FileNotFoundError):
        state = pickle.loads(files.read_whole(uploads.path(f"{name}.state")))  # noqa: S301 (ours)
    if isinstance(state, Outcome) or is_running:
        return state or ("", 0, 0)
    raise Conflict("That work was cut off, or has lapsed; load the file again to do the rest.")
