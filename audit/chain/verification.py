"""Checks a chain's links, its ledger and its checkpoints, and then the database against it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack

from chap_coordinator import ZERO_HASH
from django.db.models import QuerySet
from pydantic import Field

from audit import events
from audit.chain import checkpoints, ledger, reconciliation
from audit.chain.checkpoints import Checkpoint
from audit.chain.models import Chain, Entry, link_hash
from audit.chain.writer import search_columns
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from audit.refusals import InvalidInput

ERRORS_LISTED = 1_000
FULL_WALK_LIMIT = 100_000
_BATCH = 1_000

# Entries in order, as tuples that start with seq, prev_hash and text: models cost too much here.
Run = list[tuple]


class Verification(Result):
    entries: int
    verified: bool
    errors: list[str]
    ledger_entries: int
    ledger_agrees: bool
    acknowledged: int = Field(0, description="Rows that the operator has owned up were altered.")


class Links:
    """Follows entries in order, noting the head at the lengths that checkpoints ask about."""

    def __init__(self, marks: Iterable[Checkpoint] = (), since: Checkpoint | None = None) -> None:
        self.length, self.head = (since.length, since.head) if since else (0, ZERO_HASH)
        self.heads: dict[int, str] = {self.length: self.head}
        self._marks = {checkpoint.length for checkpoint in marks}

    def follow(self, run: Run) -> list[str]:
        faults = []
        for seq, prev_hash, text, *_ in run:
            if seq != self.length:
                faults.append(f"Entries are missing from {self.length} to {seq - 1}.")
            elif prev_hash != self.head:
                faults.append(
                    f"Entry {seq} does not follow from {seq - 1}; one of them was altered."
                )
            self.length, self.head = seq + 1, link_hash(text, prev_hash)
            if self.length in self._marks:
                self.heads[self.length] = self.head
        return faults


@verb
def verify_chain(actor: Actor, /) -> Verification:
    """Check links, ledger and checkpoints, and replay the chain, beside live writers."""
    return verify_against(actor, [])


def verify_against(
    actor: Actor,
    given: Sequence[Checkpoint],
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Verification:
    """As `verify_chain`, and also against checkpoints that were kept somewhere else."""
    actor.require(*Role)
    errors: list[str] = []
    marks = [*given, *_kept(actor, errors)]  # first, so that none is newer than the chain
    return _walk(actor, marks, errors, None, progress, with_replay=True)


def verify_recent(actor: Actor) -> tuple[Verification, int]:
    """Links and ledger, and the entry they were checked from: on a long chain, the last signed.

    The chain was checked up to a checkpoint when that was made, and is not looked at again.
    """
    actor.require(*Role)
    errors: list[str] = []
    marks, since = _kept(actor, errors), None
    if marks and Chain.objects.get(pk=actor.workspace.pk).length > FULL_WALK_LIMIT:
        marks, since = marks[-1:], marks[-1]
    checked = _walk(actor, marks, errors, since, lambda done, total: None, with_replay=False)
    return checked, since.length if since else 0


def _kept(actor: Actor, errors: list[str]) -> list[Checkpoint]:
    try:
        return checkpoints.kept(actor.workspace.pk)
    except InvalidInput as refusal:
        errors.append(str(refusal))
        return []


def _walk(
    actor: Actor,
    marks: list[Checkpoint],
    errors: list[str],
    since: Checkpoint | None,
    progress: Callable[[int, int], None],
    with_replay: bool,
) -> Verification:
    chain, links = Chain.objects.get(pk=actor.workspace.pk), Links(marks, since)
    with ExitStack() as stack:
        mirror = _Mirror(chain.pk, stack, links.length)
        for run in _runs(_with_times, chain, links.length):
            _report(errors, links.follow(run))
            mirror.compare(run)
            if with_replay:
                _report(errors, _indexed_truly(chain, run[0][0], run[-1][0]))
            progress(links.length, chain.length)
        mirror.finish()
    if (links.length, links.head) != (chain.length, chain.head):
        errors.append("The last entry does not lead to the chain's recorded head.")
    if marks:
        _report(errors, checkpoints.faults(marks, chain.pk, links.heads, checkpoints.site_keys()))
    acknowledged = 0
    if with_replay:
        _report(errors, _rows_at_fault(actor))
        acknowledged = Entry.objects.filter(
            workspace=chain.pk, action=events.RECORD_ACKNOWLEDGED.name
        ).count()
    return Verification(
        entries=chain.length,
        verified=not errors and not mirror.errors,
        errors=errors + mirror.errors,
        ledger_entries=mirror.count,
        ledger_agrees=not mirror.errors,
        acknowledged=acknowledged,
    )


def links_hold(chain: Chain, since: Checkpoint | None) -> bool:
    links = Links(since=since)
    is_unbroken = not any(map(links.follow, _runs(_links, chain, links.length)))
    return is_unbroken and (links.length, links.head) == (chain.length, chain.head)


def newest_links_hold(chain: Chain, count: int) -> bool:
    """A check cheap enough for every page load. It says nothing of older entries."""
    newest = list(ledger.stream_entries(chain.pk, max(chain.length - count, 0), chain.length))
    following = [entry.prev_hash for entry in newest[1:]] + [chain.head]
    return [entry.hash for entry in newest] == following


def _runs(fetch: Callable[[str, int, int], QuerySet], chain: Chain, start: int) -> Iterator[Run]:
    """A batch to a query, so that no long read holds the database."""
    while run := list(fetch(chain.pk, start, chain.length)):
        yield run
        start = run[-1][0] + 1


def _next_batch(workspace_id: str, start: int, stop: int) -> QuerySet[Entry]:
    entries = Entry.objects.filter(workspace=workspace_id, seq__gte=start, seq__lt=stop)
    return entries.order_by("seq")[:_BATCH]


def _links(workspace_id: str, start: int, stop: int) -> QuerySet:
    return _next_batch(workspace_id, start, stop).values_list("seq", "prev_hash", "text")


def _with_times(workspace_id: str, start: int, stop: int) -> QuerySet:
    return _next_batch(workspace_id, start, stop).values_list(*ledger.Link._fields)


def _indexed_truly(chain: Chain, first: int, last: int) -> Iterator[str]:
    batch = list(_next_batch(chain.pk, first, last + 1))
    try:
        for entry in batch:
            if any(getattr(entry, n) != said for n, said in search_columns(entry.envelope).items()):
                yield f"The search columns of entry {entry.seq} disagree with it."
        yield from reconciliation.check_index(batch)
    except (ValueError, LookupError, TypeError, AttributeError):
        yield f"An entry from {batch[0].seq} to {batch[-1].seq} cannot be read."


def _rows_at_fault(actor: Actor) -> Iterator[str]:
    """Names altered rows only to reviewers and auditors: agents may not know of them."""
    may_read = actor.holds(*READERS)
    for finding in reconciliation.findings(actor.workspace.pk):
        yield str(finding) if may_read else "Rows differ from the chain; an auditor can see which."
        if not may_read:
            return


def _report(errors: list[str], found: Iterable[str]) -> None:
    for error in found:
        if len(errors) >= ERRORS_LISTED:
            errors[ERRORS_LISTED:] = ["Further faults are not listed."]
        else:
            errors.append(error)


class _Mirror:
    """Reads the ledger in step with the database."""

    def __init__(self, workspace_id: str, stack: ExitStack, start: int) -> None:
        self.workspace_id, self.count, self._lacking = workspace_id, start, 0
        self.errors: list[str] = []
        self._lines: Iterator[bytes] = iter(())
        try:
            ledger.catch_up(workspace_id)
        except (OSError, ledger.LedgerDiffers) as error:
            cause = error.strerror if isinstance(error, OSError) else error  # no path for an agent
            self.errors.append(f"The ledger cannot be brought up to date: {cause}.")
        try:
            self._lines = file = stack.enter_context(ledger.path_for(workspace_id).open("rb"))
            if start:
                ledger.seek(file, start)
        except (OSError, ledger.LedgerDiffers) as error:
            cause = error.strerror if isinstance(error, OSError) else "a line is not an entry"
            self.errors.append(f"The ledger cannot be read: {cause}.")

    def compare(self, run: Run) -> None:
        for entry in map(ledger.Link._make, run):
            line = None
            while self.count <= entry.seq and (line := next(self._lines, None)) is not None:
                self.count += 1
            if line is None:
                self._lacking += 1
            elif line != ledger.line_for(entry):
                _report(self.errors, [f"Entry {entry.seq} differs between database and ledger."])

    def finish(self) -> None:
        if self._lacking:
            self.errors.append(f"The ledger lacks the last {self._lacking} entries.")
        # Further lines are other writers' work, if the database has them by now.
        total = self.count + sum(line.endswith(b"\n") for line in self._lines)
        if (ahead := total - Chain.objects.get(pk=self.workspace_id).length) > 0:
            self.errors.append(
                f"The ledger has {ahead} more entries than the database, as after a restore."
            )
        if self.errors:
            self.count = total
