"""Verifies an exported chain, with no database."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from chap_coordinator import canonicalize

from audit.chain import checkpoints
from audit.chain.checkpoints import Checkpoint
from audit.chain.verification import ERRORS_LISTED, Links
from audit.inputs.verbs import Result
from audit.refusals import InvalidInput


class FileVerification(Result):
    workspace: str
    entries: int
    head: str
    verified: bool
    errors: list[str]


def verify_export(snapshot: Any, given: Sequence[Checkpoint] = ()) -> FileVerification:
    """The checkpoints are trusted as the caller's own copies, so any key may have signed them."""
    links = Links(given)
    errors: list[str] = []
    try:
        workspace_id, head = str(snapshot["id"]), snapshot["chain_head"]
        for logged in snapshot["audit"]:
            text = canonicalize(logged["envelope"]).decode()
            errors += links.follow([(logged["seq"], logged["prev_hash"], text)])
        errors += _tasks_that_differ(snapshot)
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InvalidInput(
            "The file is not a whole chain, as `metis audit export` writes one."
        ) from None
    if links.head != head or not links.length:
        errors.append("The last entry does not lead to the chain's recorded head.")
    errors += checkpoints.faults(list(given), workspace_id, links.heads, trusted=None)
    return FileVerification(
        workspace=workspace_id,
        entries=links.length,
        head=links.head,
        verified=not errors,
        errors=errors[:ERRORS_LISTED],
    )


def _tasks_that_differ(snapshot: Any) -> Iterator[str]:
    """No hash covers `tasks`, which repeats the log for the tools that read it."""
    votes: Counter[str] = Counter()
    for logged in snapshot["audit"]:
        method, params = logged["envelope"]["method"], logged["envelope"]["params"]
        if method == "task.create":
            task = snapshot["tasks"].get(f"tsk_{logged['envelope']['id']}", {})
            agrees = all(task.get(name) == params[name] for name in ("kind", "input"))
        elif method.startswith("decide."):
            review = snapshot["tasks"].get(params["task_id"], {}).get("review") or {}
            place = votes[params["task_id"]]
            votes[params["task_id"]] += 1
            said = [(d["reviewer"], f"decide.{d['kind']}") for d in review.get("decisions", ())]
            agrees = said[place : place + 1] == [(params["from"], method)]
        else:
            continue
        if not agrees:
            yield f"The file's tasks disagree with entry {logged['seq']}."
