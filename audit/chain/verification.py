"""Checks that a chain's links hold, and that its ledger says the same."""

from collections.abc import Iterator
from contextlib import ExitStack

from chap_coordinator import ZERO_HASH

from audit.chain import ledger
from audit.chain.models import Chain
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.verbs import Result, verb

ERRORS_LISTED = 50


class Verification(Result):
    entries: int
    verified: bool
    errors: list[str]
    ledger_entries: int
    ledger_agrees: bool


@verb
def verify_chain(actor: Actor, /) -> Verification:
    """Recompute every link and compare the ledger line for line, beside live writers."""
    actor.require(*Role)
    chain = Chain.objects.get(pk=actor.workspace.pk)
    errors: list[str] = []
    ledger_errors: list[str] = []
    try:
        ledger.catch_up(chain.pk)
    except (OSError, ledger.LedgerDiffers) as error:
        ledger_errors.append(f"The ledger cannot be brought up to date: {_cause(error)}.")

    with ExitStack() as stack:
        lines: Iterator[bytes] = iter(())
        try:
            lines = stack.enter_context(ledger.path_for(chain.pk).open("rb"))
        except OSError as error:
            ledger_errors.append(f"The ledger cannot be read: {_cause(error)}.")
        compared = _walk(chain, lines, errors, ledger_errors)
        later = sum(line.endswith(b"\n") for line in lines)

    # Lines past the length read above are other writers' work, if the database has them by now.
    ahead = compared + later - Chain.objects.get(pk=chain.pk).length
    if ahead > 0:
        ledger_errors.append(f"The ledger has {ahead} more entries than the database.")
    return Verification(
        entries=chain.length,
        verified=not errors and not ledger_errors,
        errors=errors + ledger_errors,
        ledger_entries=compared + (later if ledger_errors else 0),
        ledger_agrees=not ledger_errors,
    )


def newest_links_hold(chain: Chain, count: int) -> bool:
    """A check cheap enough for every page load. It says nothing of older entries."""
    newest = list(ledger.stream_entries(chain.pk, max(chain.length - count, 0), chain.length))
    following = [entry.prev_hash for entry in newest[1:]] + [chain.head]
    return [entry.hash for entry in newest] == following


def _walk(chain: Chain, lines: Iterator[bytes], errors: list[str], ledger_errors: list[str]) -> int:
    """Report into the two lists, and return how many of the ledger's lines were compared."""
    expected, head, compared, unmirrored = 0, ZERO_HASH, 0, 0
    for entry in ledger.stream_entries(chain.pk, stop=chain.length):
        if entry.seq != expected:
            _report(errors, f"Entries are missing from {expected} to {entry.seq - 1}.")
        elif entry.prev_hash != head:
            _report(errors, f"Entry {entry.seq} does not follow from the one before it.")
        line = None
        while compared <= entry.seq and (line := next(lines, None)) is not None:
            compared += 1
        if line is None:
            unmirrored += 1
        elif line != ledger.line_for(entry):
            _report(ledger_errors, f"Entry {entry.seq} differs between database and ledger.")
        expected, head = entry.seq + 1, entry.hash
    if expected != chain.length or head != chain.head:
        errors.append("The last entry does not lead to the chain's recorded head.")
    if unmirrored:
        ledger_errors.append(f"The ledger lacks the last {unmirrored} entries.")
    return compared


def _report(errors: list[str], error: str) -> None:
    if len(errors) < ERRORS_LISTED:
        errors.append(error)
    elif len(errors) == ERRORS_LISTED:
        errors.append("Further faults of this kind are not listed.")


def _cause(error: Exception) -> str:
    return str(error.strerror if isinstance(error, OSError) else error)  # no path for an agent
