"""Patterns, questions and conditions as sentences, in the reader's language."""

from collections.abc import Mapping
from typing import Any

from django.utils.formats import get_format
from django.utils.text import capfirst, get_text_list
from django.utils.translation import gettext
from django.utils.translation import gettext as _

from audit.doors.language import in_english
from audit.doors.plain_words import as_labels
from fragments.conditions import sentences
from fragments.conditions.matching import flattened
from fragments.conditions.sentences import Phrasing
from fragments.conditions.vocabulary import as_list
from fragments.discovery.logs import Findings, Why
from fragments.models import Pattern, Question

# A pattern as a sentence, and a draft question. Neither says who, or that it is right.


def percent(rate: float) -> str:
    """A rare action is never rounded to none."""
    return f"{100 * rate:.0f}%" if rate >= 0.01 else f"{float(f'{100 * rate:.1g}'):g}%"


def when(conditions: Mapping[str, Any]) -> str:
    return get_text_list([*sentences.clauses(flattened(conditions), readers_phrasing())], _("and"))


def sentence(pattern: Pattern) -> str:
    if pattern.is_erased:
        return _("This pattern has been erased.")
    tests = [
        f"{sentences.label(name)} {as_labels(sentences.either(as_list(value)))}"
        for name, value in flattened(pattern.conditions).items()
    ]
    said = _("%(action)s in %(rate)s of %(rows)s rows with %(tests)s, against %(base)s overall.")
    if pattern.before:
        said = _(
            "%(action)s within %(before)s in %(taken)s of %(rows)s spells with %(tests)s, "
            "against %(others_taken)s of %(others)s other times."
        )
    return said % {
        "action": capfirst(pattern.action),
        "before": duration(pattern.before),
        "rate": percent(pattern.rate),
        "taken": f"{pattern.taken:,}",
        "rows": f"{pattern.rows:,}",
        "tests": get_text_list([*tests], _("and")),
        "base": percent(pattern.base_rate),
        "others_taken": f"{pattern.log_taken - pattern.taken:,}",
        "others": f"{pattern.log_rows - pattern.rows:,}",
    }


def duration(seconds: int) -> str:
    for size, one, several in ((3_600, "an hour", "hours"), (60, "a minute", "minutes")):
        if seconds % size == 0:
            return one if seconds == size else f"{seconds // size} {several}"
    return "a second" if seconds == 1 else f"{seconds} seconds"


def question_about(pattern: Pattern) -> str:
    said = _(
        "When %(when)s, the log %(often)s shows “%(action)s”. Do you do that? What tells you to?"
    )
    often = _("often") if pattern.rate >= 0.4 else _("sometimes")
    return said % {"when": when(pattern.conditions), "often": often, "action": pattern.action}


def as_read(question: Question) -> str:
    """Metis's own draft is worded again in the page's language. A person's words stay as typed."""
    if question.pattern is None:
        return question.text
    with in_english():
        is_the_draft = as_labels(question.text) == as_labels(question_about(question.pattern))
    return question_about(question.pattern) if is_the_draft else question.text


def outcome(findings: Findings) -> str:
    withheld = [f"“{one.column}”" for one in findings.left_out if one.reason == Why.NOT_INCLUDED]
    if findings.before:
        said = _("Looked at %(before)s before each of %(taken)s separate actions, by %(time)s.")
        if findings.is_too_rare:
            said += " " + _("No pattern: those are too few to tell.")
        elif not (findings.patterns or withheld):
            said += " " + _("No pattern: nothing clearly came before those that were held out.")
        if not (findings.patterns or withheld):
            said += " " + _("If each row is a job of its own, look 0 seconds before the action.")
    elif findings.is_too_rare:
        said = _("No pattern: the action is in only %(taken)s of %(rows)s rows, too few to tell.")
    elif withheld and not findings.patterns:
        said = _("No pattern that can be shown: the action is in %(taken)s of %(rows)s rows.")
    elif not findings.patterns:
        said = _(
            "No pattern: the action is in %(taken)s of %(rows)s rows, and no conditions made it "
            "clearly commoner in the rows that were held out."
        )
    elif findings.time_column:
        said = _("Found in %(rows)s rows, and checked on rows held out by %(time)s.")
    else:
        said = _("Found in %(rows)s rows, and checked on rows held out. There is no time column.")
    if findings.ended:
        said += " " + _("Patterns left out because the latest rows no longer show them: %(ended)s.")
    if withheld:
        said += " " + _(
            "Columns that seem to matter, but could name people: %(withheld)s. "
            "If one names nobody, include it by name and try again."
        )
    counts = {name: f"{getattr(findings, name):,}" for name in ("rows", "taken", "ended")}
    counts["before"] = duration(findings.before)
    return said % {**counts, "time": f"“{findings.time_column}”", "withheld": ", ".join(withheld)}


# Joins the pure condition sentences to the language of the page that is being drawn.


def readers_phrasing() -> Phrasing:
    return Phrasing(gettext, get_format("DECIMAL_SEPARATOR"), as_labels)
