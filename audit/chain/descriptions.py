"""Chain entries as people read them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from django.utils.text import capfirst
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from audit.chain.models import Entry
from audit.chain.recording import METIS
from audit.events import ACTIONS

FAMILIES = {
    "pattern": _("Patterns in logs"),
    "topic": _("Where to ask"),
    "question": _("Questions to the crew"),
    "observation": _("Observations"),
    "whisper": _("Whispers"),
    "interview": _("Interviews"),
    "fragment": _("A fragment's standing"),
    "review": _("Reviews and votes"),
    "retrieval": _("Retrievals"),
    "escalation": _("Escalations"),
    "stop": _("Stops"),
    "risk_floor": _("Risk floors"),
    "outcome": _("Outcomes"),
    "evidence": _("Evidence"),
    "memory": _("Procedures, facts and cases"),
    "vocabulary": _("Vocabulary"),
    "asset": _("Assets"),
    "member": _("Members"),
    "erasure": _("Erasure and legal holds"),
    "key": _("Keys"),
    "policy": _("Policy"),
    "clock": _("The clock"),
    "record": _("Changes outside Metis"),
}

_CHAP_CALLS = {
    "workspace.create": _("The chain began"),
    "participant.join": _("A participant first spoke on the chain"),
    "whisper.ask": _("A whisper was put to a worker"),
    "whisper.answer": _("A worker replied to a whisper"),
    "whisper_lapsed": _("A whisper's deadline passed"),
    "review.request": _("A proposal was put to a reviewer"),
    "decide.approve": _("An approval was counted"),
    "decide.reject": _("A proposal was turned down"),
    "control.cancel": _("A count of approvals was cancelled"),
}
# Apps above say more of their own entries, by action.
EXPLAINERS: dict[str, Callable[[Entry], Iterable[str]]] = {}

_SHOWN_ELSEWHERE = {"workspace", "ts", "from", "subject", "changes"}


def in_words(action: str) -> str:
    return str(ACTIONS[action].words if action in ACTIONS else _CHAP_CALLS.get(action, action))


def is_pseudonym(uri: str) -> bool:
    return uri.startswith("human:pseudonym-")


def speaker(uri: str) -> str:
    if is_pseudonym(uri):
        return gettext("A person, under a pseudonym")
    return gettext("Metis") if uri in (METIS, "service:coordinator") else uri


def facts_of(entry: Entry, *, plain: bool = False) -> list[tuple[str, list[str]]]:
    """Each fact as a label and some lines. `plain` leaves out keys, digests and pseudonyms."""
    facts = {n: v for n, v in entry.facts.items() if not (plain and _is_raw(entry, n, v))}
    shown = [(_label(n), lines(v)) for n, v in facts.items() if n not in _SHOWN_ELSEWHERE]
    if rows := Counter(change[0].partition(".")[2] for change in facts.get("changes", ())):
        shown.append((gettext("Rows recorded by digest"), [f"{m} ({n})" for m, n in rows.items()]))
    if explain := EXPLAINERS.get(entry.action):
        shown.append((gettext("In words"), list(explain(entry))))
    return shown


def _is_raw(entry: Entry, name: str, value: Any) -> bool:
    is_a_chap_call = entry.method != "task.create"
    return is_a_chap_call or name in ("changes", "membership") or is_pseudonym(str(value))


def _label(name: str) -> str:
    return str(capfirst(name.replace("_", " ")))


def lines(value: Any) -> list[str]:
    if isinstance(value, dict):
        said = [f"{_label(name)}: {_phrase(part)}" for name, part in value.items()]
    else:
        said = [_phrase(part) for part in value] if isinstance(value, list) else [_phrase(value)]
    return said or [gettext("None")]


def _phrase(value: Any) -> str:
    if isinstance(value, dict | list):
        return ", ".join(lines(value))
    if isinstance(value, bool):
        return gettext("Yes") if value else gettext("No")
    return str(value)


# What differs between two texts, word by word, for a person to read.

_CONTEXT = 80
_BY_WORD_MOST = 4_000


@dataclass(frozen=True)
class Difference:
    label: str
    pieces: list[tuple[str, str]]  # each is "same", "removed" or "added", with its text


def changed_passages(before: str, after: str) -> list[tuple[str, str]]:
    """Compares long texts by sentence and then by word, and shortens what is unchanged."""
    old, new = (re.findall(r".+?(?:[.!?]\s+|\n+|$)", text, re.DOTALL) for text in (before, after))
    pieces = []
    for kind, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        was, now = "".join(old[a:b]), "".join(new[c:d])
        if kind == "equal":
            is_long = len(was) > 3 * _CONTEXT
            pieces.append(("same", f"{was[:_CONTEXT]} … {was[-_CONTEXT:]}" if is_long else was))
        elif len(was + now) <= _BY_WORD_MOST:
            pieces += changed_words(was, now, by_line=False)
        else:
            pieces += [("removed", was), ("added", now)]
    return [piece for piece in pieces if piece[1]]


def changed_words(before: str, after: str, *, by_line: bool) -> list[tuple[str, str]]:
    unit = r".+\n" if by_line else r"\S+\s*"
    old, new = (re.findall(unit, f"{text}\n") for text in (before, after))
    pieces = []
    for kind, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        pieces.append(("same" if kind == "equal" else "removed", "".join(old[a:b])))
        if kind != "equal":
            pieces.append(("added", "".join(new[c:d])))
    return [(kind, text) for kind, text in pieces if text]
