"""What differs between two revisions, word by word, for a reviewer to read."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from django.utils.translation import gettext as _

from fragments.conditions.sentences import sentences
from fragments.models import Revision

_CONTEXT = 80
_BY_WORD_MOST = 4_000


@dataclass(frozen=True)
class Difference:
    label: str
    pieces: list[tuple[str, str]]  # each is "same", "removed" or "added", with its text


def compare(before: Revision, after: Revision) -> list[Difference]:
    old, new = in_words(before), in_words(after)
    return [
        Difference(name, _pieces(old[name], new[name], by_line=name == _("Conditions")))
        for name in old
        if old[name] != new[name]
    ]


def in_words(revision: Revision) -> dict[str, str]:
    constraints = (
        c["text"] + (" " + _("(a person checks)") if c["needs_human_check"] else "")
        for c in revision.use_constraints
    )
    return {
        _("Title"): revision.title,
        _("Account"): revision.account,
        _("Category"): revision.get_category_display(),
        _("Layer"): revision.get_layer_display(),
        _("Conditions"): "\n".join(sorted(sentences(revision.conditions), reverse=True)),
        _("Use constraints"): "\n".join(constraints),
        _("Change control"): ", ".join(revision.change_control.values()),
        _("Review date"): str(revision.review_date or ""),
        _("A near miss goes to a person"): _("Yes") if revision.near_miss_escalates else _("No"),
        _("Supersedes"): revision.supersedes.ref if revision.supersedes else "",
    }


def changed_passages(before: str, after: str) -> list[tuple[str, str]]:
    """For long texts: sentence by sentence, then word by word, with little of what is the same."""
    old, new = (re.findall(r".+?(?:[.!?]\s+|\n+|$)", text, re.DOTALL) for text in (before, after))
    pieces = []
    for kind, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        was, now = "".join(old[a:b]), "".join(new[c:d])
        if kind == "equal":
            is_long = len(was) > 3 * _CONTEXT
            pieces.append(("same", f"{was[:_CONTEXT]} … {was[-_CONTEXT:]}" if is_long else was))
        elif len(was + now) <= _BY_WORD_MOST:
            pieces += _pieces(was, now, by_line=False)
        else:
            pieces += [("removed", was), ("added", now)]
    return [piece for piece in pieces if piece[1]]


def _pieces(before: str, after: str, *, by_line: bool) -> list[tuple[str, str]]:
    unit = r".+\n" if by_line else r"\S+\s*"
    old, new = (re.findall(unit, f"{text}\n") for text in (before, after))
    pieces = []
    for kind, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        pieces.append(("same" if kind == "equal" else "removed", "".join(old[a:b])))
        if kind != "equal":
            pieces.append(("added", "".join(new[c:d])))
    return [(kind, text) for kind, text in pieces if text]
