"""The guided interview's questions, and the draft that its answers make.

It follows the Critical Decision Method: one incident, and then probes of the decision in it.
A question asks about the work, and never asks anyone to justify their performance.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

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


# The two further questions for each category, each after the heading that its answer gets.

FOLLOW_UPS = {
    Category.K1: (
        (_("Where it comes in the job"), _("What comes just before this step, and just after?")),
        (_("Without it"), _("What happens if it is left out, or done in another order?")),
    ),
    Category.K2: (
        (_("Hands and body"), _("Where are your hands, your feet and your weight as you do it?")),
        (_("How it feels when right"), _("How does it feel when you have got it right?")),
    ),
    Category.K3: (
        (_("Judging the moment"), _("How do you judge the moment, or keep the pace?")),
        (_("Too soon or too late"), _("What happens if you are too soon, or too late?")),
    ),
    Category.K4: (
        (_("How this machine differs"), _("Which machine is it, and how do the others differ?")),
        (_("What changes it"), _("Has a repair, a new part or the season ever changed it?")),
    ),
    Category.K5: (
        (_("Telling the material"), _("How can you tell such material from the usual kind?")),
        (_("Where it turns up"), _("Does it go with a supplier, an age or the weather?")),
    ),
    Category.K6: (
        (_("The tool"), _("Which tool is it, and how do you hold it or alter it?")),
        (_("What to take care of"), _("What could be damaged, or who hurt, if it slipped?")),
    ),
    Category.K7: (
        (_("Compared with normal"), _("What is it like, and what is it like when all is well?")),
        (_("Where to notice it"), _("Where do you stand to notice it, and what can mask it?")),
    ),
    Category.K8: (
        (_("Good and nearly good"), _("How does a good one differ from one that is nearly good?")),
        (_("How to look"), _("Where do you look, and in what light?")),
    ),
    Category.K9: (
        (_("The amounts"), _("What numbers or amounts do you go by?")),
        (_("How far it holds"), _("How often does it hold, and how do you see that it has not?")),
    ),
    Category.K10: (
        (_("Other causes"), _("What else could the cause have been?")),
        (_("Telling them apart"), _("Which check tells those causes apart?")),
    ),
    Category.K11: (
        (_("Time in hand"), _("How long do you have, from the very first sign?")),
        (_("False alarms"), _("What looks the same, but comes to nothing?")),
    ),
    Category.K12: (
        (_("The point to stop"), _("What tells you that it is time to stop and check, or ask?")),
        (_("Where to turn"), _("What do you check, or which job do you call on?")),
    ),
    Category.K13: (
        (_("When it is needed"), _("At which moments in the job does it help most?")),
        (_("How others can help"), _("What can the people nearby do that helps?")),
    ),
    Category.K14: (
        (_("Who needs to know"), _("Which jobs need to know, and by when?")),
        (_("Knowing they have it"), _("How do you know that they have understood?")),
    ),
    Category.K15: (
        (_("The lesson"), _("What should someone take from the story or the custom?")),
        (_("What still holds"), _("What has changed since then, and what still holds?")),
    ),
    Category.K16: (
        (_("What is at stake"), _("Who could be affected, and how?")),
        (_("Where the line is"), _("Where is the line, and who should hear when it is near?")),
    ),
    Category.K17: (
        (_("The trade"), _("What is given up, and what is gained by it?")),
        (_("What would tip it"), _("What would make you choose the other way?")),
    ),
}
