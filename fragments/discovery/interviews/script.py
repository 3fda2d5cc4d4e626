"""The guided interview's questions, and the draft that its answers make.

It follows the Critical Decision Method: one incident, and then probes of the decision in it.
A question asks about the work, and never asks anyone to justify their performance.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

from fragments.discovery.interviews.follow_ups import FOLLOW_UPS
from fragments.taxonomy import Category

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class Question:
    name: str
    text: "StrOrPromise"
    hint: "StrOrPromise" = ""
    heading: "StrOrPromise" = ""  # in the draft. An answer that has none is left out of it
    is_required: bool = False


# A story with a date and people in it could show whose the fragment is, so it is not drafted.
INCIDENT = Question(
    "incident",
    _("Think of one time when experience made the difference. What happened?"),
    _("A few lines, from start to end. This only jogs your memory, and is not shared."),
)
NOTICED = Question(
    "noticed",
    _("What did you notice first?"),
    _("A sound, a smell, a look, a reading, or something that was missing."),
    _("What I notice"),
)
EXPECTED = Question(
    "expected",
    _("What did you expect to happen if nothing was done?"),
    heading=_("What I expect if nothing is done"),
)
ACTION = Question(
    "action",
    _("What did you do?"),
    _("Put it as you would tell someone else to do it."),
    _("What I do"),
    is_required=True,
)
KIND = Question(
    "category",
    _("Which of these is it most like?"),
    _("It chooses the next two questions."),
    is_required=True,
)
PROCEDURE = Question("procedure", _("What does the written procedure say to do there?"))
NEWCOMER = Question(
    "newcomer",
    _("What would a newcomer have got wrong?"),
    _("What would they miss, or do instead?"),
    _("A newcomer's mistake"),
)
WHEN_NOT = Question(
    "when_not",
    _("When should nobody do this?"),
    _("Such as: during start-up, on line 3, or when the temperature is above 80 °C."),
    _("When not to"),
)
LENGTH = 10  # with the two follow-ups


def category_of(answers: Mapping[str, str]) -> Category | None:
    return Category(answers[KIND.name]) if KIND.name in answers else None


def questions(answers: Mapping[str, str]) -> list[Question]:
    """In the order in which they are asked. The follow-ups join once the category is chosen."""
    further = _follow_ups(category_of(answers))
    return [INCIDENT, NOTICED, EXPECTED, ACTION, KIND, *further, PROCEDURE, NEWCOMER, WHEN_NOT]


def account_of(answers: Mapping[str, str]) -> str:
    """The worker's own words under headings, without which "at start-up" could mean "do it"."""
    answered = (one for one in drafted(answers) if answers.get(one.name))
    return "\n".join(headed(one, answers[one.name]) for one in answered)


def drafted(answers: Mapping[str, str]) -> list[Question]:
    return [ACTION, NOTICED, EXPECTED, *_follow_ups(category_of(answers)), NEWCOMER, WHEN_NOT]


def headed(question: Question, words: str) -> str:
    return f"{question.heading}: {words}"


def _follow_ups(category: Category | None) -> list[Question]:
    """Named after their category, so that choosing another puts no answer under a wrong heading."""
    if category is None:
        return []
    return [
        Question(f"{category.name.lower()}_{place}", text, heading=heading)
        for place, (heading, text) in enumerate(FOLLOW_UPS[category], 1)
    ]
