"""The seventeen kinds of tacit knowledge, the whisper for each, and a guess from cue words.

The categories are those of Shahid, Suttie, Black and Garzón-Vico (2026); see the README.
A whisper asks about the work, and never asks anyone to justify their performance.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from django.db import models
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from pydantic import BeforeValidator

from fragments.lookup import cue_words

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class Category(models.TextChoices):
    K1 = "K1_procedural", _("Procedural know-how")
    K2 = "K2_embodied", _("Embodied skill")
    K3 = "K3_rhythmic", _("Rhythm and timing")
    K4 = "K4_equipment_specific", _("Equipment quirk")
    K5 = "K5_material", _("Material behaviour")
    K6 = "K6_tool_extended", _("Tool technique")
    K7 = "K7_sensory", _("Sensory cue")
    K8 = "K8_aesthetic", _("Sense of quality")
    K9 = "K9_heuristic", _("Rule of thumb")
    K10 = "K10_diagnostic", _("Diagnostic judgement")
    K11 = "K11_anticipatory", _("Anticipation")
    K12 = "K12_metacognitive", _("Knowing one's limits")
    K13 = "K13_affective_regulatory", _("Staying steady")
    K14 = "K14_collaborative", _("Working together")
    K15 = "K15_cultural_narrative", _("Shared story")
    K16 = "K16_judgemental_ethical", _("Ethical judgement")
    K17 = "K17_strategic", _("Strategic sense")


# Feelings and conscience may inform an agent, but must not become formal instruction.
NEVER_CONTROLLED = frozenset({Category.K13, Category.K16})

DOMAINS = {
    "procedural and embodied": (Category.K1, Category.K2, Category.K3),
    "material and equipment": (Category.K4, Category.K5, Category.K6),
    "perceptual and aesthetic": (Category.K7, Category.K8),
    "inferential": (Category.K9, Category.K10, Category.K11),
    "metacognitive and affective": (Category.K12, Category.K13),
    "social and normative": (Category.K14, Category.K15, Category.K16, Category.K17),
}


@dataclass(frozen=True)
class Kind:
    meaning: "StrOrPromise"
    whisper: "StrOrPromise"
    plainly: "StrOrPromise"  # as a worker would put it, for choosing from a list


KINDS = {
    Category.K1: Kind(
        _("a step, or an order of steps, that the written procedure lacks"),
        _("Is there a step here, or an order of steps, that the written procedure leaves out?"),
        _("A step I add, skip or do in another order"),
    ),
    Category.K2: Kind(
        _("a skill that is in the hands or the body"),
        _("Is there a knack to this, in your grip, stance or pressure, that others could use?"),
        _("A knack of my hands or body"),
    ),
    Category.K3: Kind(
        _("a pace or timing that makes the work go right"),
        _("Does the pace or the timing matter here, such as when to wait and when to move?"),
        _("When to wait, when to move, and how fast"),
    ),
    Category.K4: Kind(
        _("a way in which this machine differs from others of its kind"),
        _("Does this particular machine need handling differently from others like it?"),
        _("How one machine differs from the others"),
    ),
    Category.K5: Kind(
        _("how a material behaves beyond its specification"),
        _("Was the material behaving in a way that called for an adjustment?"),
        _("How a material behaves"),
    ),
    Category.K6: Kind(
        _("a way of using or adapting a tool"),
        _("Is there a way of using or adapting the tool here that makes the job go better?"),
        _("A way I use or adapt a tool"),
    ),
    Category.K7: Kind(
        _("something heard, smelt, felt or seen before any instrument shows it"),
        _("Did something you heard, smelt, felt or saw tell you to act here?"),
        _("Something I hear, smell, feel or see"),
    ),
    Category.K8: Kind(
        _("a trained sense of what good work looks like"),
        _("Did something about the look or finish tell you whether this was right?"),
        _("Knowing good work by its look"),
    ),
    Category.K9: Kind(
        _("a rule of thumb that usually holds"),
        _("Is there a rule of thumb that you go by here, and a case where it does not hold?"),
        _("A rule of thumb"),
    ),
    Category.K10: Kind(
        _("a way of tracing a symptom to its cause"),
        _("What pointed you to the cause here, and is that a sign that others could look for?"),
        _("Working out what is causing a fault"),
    ),
    Category.K11: Kind(
        _("seeing what is coming in time to act"),
        _("Did you see something coming here, and was there an early sign of it?"),
        _("Seeing trouble coming"),
    ),
    Category.K12: Kind(
        _("knowing when to doubt, check again or ask"),
        _("Is this a point where it pays to check again or get a second opinion?"),
        _("Knowing when to check again or ask"),
    ),
    Category.K13: Kind(
        _("a way of staying steady under pressure"),
        _("Is there something that helps keep things calm here, which you would like to pass on?"),
        _("Keeping calm under pressure"),
    ),
    Category.K14: Kind(
        _("how people coordinate beyond what the forms say"),
        _("Is there something that people need to tell or ask each other here, beyond the form?"),
        _("What we tell each other, or do together"),
    ),
    Category.K15: Kind(
        _("a story or custom that carries a lesson"),
        _("Is there a story or a custom behind this that a newcomer should hear?"),
        _("A story or custom with a lesson in it"),
    ),
    Category.K16: Kind(
        _("a judgement of what is right where the rules run out"),
        _("Was there a question here of what is right or fair that the rules do not settle?"),
        _("Doing right where the rules run out"),
    ),
    Category.K17: Kind(
        _("a sense of priorities beyond the task in hand"),
        _("Was there a wider priority or a trade-off in play here that others should know about?"),
        _("Putting the wider job first"),
    ),
}


def category_named(text: str) -> Category | None:
    """Takes K7 for K7_sensory."""
    named = (c for c in Category if text.strip().lower() in (c.name.lower(), c.value.lower()))
    return next(named, None)


CategoryInput = Annotated[Category, BeforeValidator(lambda raw: category_named(str(raw)) or raw)]


def infer_category(account: str) -> tuple[Category, bool]:
    """The category that its cue words favour, and whether that is a guess: too few, or a tie."""
    scores = cue_words.scores(account)
    best, runner_up = sorted(scores, key=lambda name: -scores[name])[:2]
    return Category[best], scores[best] < cue_words.TELLING or scores[best] == scores[runner_up]


def likely_categories(account: str) -> list[Category]:
    """Up to three that have a cue word in it, the likeliest first."""
    scores = cue_words.scores(account)
    ranked = sorted(filter(scores.get, scores), key=lambda name: -scores[name])
    return [Category[name] for name in ranked[:3]]


def plain_choices() -> list[tuple[str, "StrOrPromise"]]:
    """For a worker's form."""
    return [(category.value, kind.plainly) for category, kind in KINDS.items()]


def described_choices() -> list[tuple[str, "StrOrPromise"]]:
    """For a reviewer's form: the name that other pages show, and what it means."""
    return [(c.value, format_lazy("{}: {}", c.label, kind.meaning)) for c, kind in KINDS.items()]


def describe_taxonomy() -> list[dict[str, Any]]:
    return [
        {
            "category": category.value,
            "name": str(category.label),
            "domain": domain,
            "meaning": str(KINDS[category].meaning),
            "whisper": str(KINDS[category].whisper),
            "may_be_controlled": category not in NEVER_CONTROLLED,
        }
        for domain, categories in DOMAINS.items()
        for category in categories
    ]
