"""The seventeen kinds of tacit knowledge, the whisper for each, and a guess from cue words.

The categories are those of Shahid, Suttie, Black and Garzón-Vico (2026); see the README.
A whisper asks about the work, and never asks anyone to justify their performance.
"""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from django.db import models
from django.utils.translation import gettext_lazy as _
from pydantic import BeforeValidator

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
    cues: str  # alternatives of a regular expression, each matched at the start of a word


KINDS = {
    Category.K1: Kind(
        _("a step, or an order of steps, that the written procedure lacks"),
        _("Is there a step here, or an order of steps, that the written procedure leaves out?"),
        r"steps?\b|sequence|order\b|skip|workaround|shortcut|procedure|checklist",
    ),
    Category.K2: Kind(
        _("a skill that is in the hands or the body"),
        _("Is there a knack to this, in your grip, stance or pressure, that others could use?"),
        r"grip|posture|stance|wrist|by hand|by feel|muscle|lean(s|ed|ing)?\b|knack",
    ),
    Category.K3: Kind(
        _("a pace or timing that makes the work go right"),
        _("Does the pace or the timing matter here, such as when to wait and when to move?"),
        r"rhythm|timing|pace|pacing|tempo\b|pause|cadence|wait|a beat",
    ),
    Category.K4: Kind(
        _("a way in which this machine differs from others of its kind"),
        _("Does this particular machine need handling differently from others like it?"),
        r"quirk|this (machine|unit|pump|press|one)|temperamental|sticks\b|runs (hot|cold)|unlike",
    ),
    Category.K5: Kind(
        _("how a material behaves beyond its specification"),
        _("Was the material behaving in a way that called for an adjustment?"),
        r"material|moisture|damp|viscos|tacky|sticky|brittle|clump|humid|grain|supplier",
    ),
    Category.K6: Kind(
        _("a way of using or adapting a tool"),
        _("Is there a way of using or adapting the tool here that makes the job go better?"),
        r"tool|wrench|spanner|jig|probe|screwdriver|shim|fixture|blade|scraper",
    ),
    Category.K7: Kind(
        _("something heard, smelt, felt or seen before any instrument shows it"),
        _("Did something you heard, smelt, felt or saw tell you to act here?"),
        r"sound|hear(d|s|ing)?\b|noise|smell|smelt|vibrat|hum(s|ming)?\b|rattl|whin|touch|listen",
    ),
    Category.K8: Kind(
        _("a trained sense of what good work looks like"),
        _("Did something about the look or finish tell you whether this was right?"),
        r"look(s|ed)? (off|wrong|right)|colou?r|sheen|gloss|finish\b|appearance|haz[ey]|cloudy",
    ),
    Category.K9: Kind(
        _("a rule of thumb that usually holds"),
        _("Is there a rule of thumb that you go by here, and a case where it does not hold?"),
        r"rule of thumb|usually|as a rule|roughly|whenever|tends? to|typically",
    ),
    Category.K10: Kind(
        _("a way of tracing a symptom to its cause"),
        _("What pointed you to the cause here, and is that a sign that others could look for?"),
        r"diagnos|cause|fault|symptom|troubleshoot|traced?\b|ruled? out|narrow",
    ),
    Category.K11: Kind(
        _("seeing what is coming in time to act"),
        _("Did you see something coming here, and was there an early sign of it?"),
        r"anticipat|ahead of|about to|predict|pre-?empt|in advance|early (sign|warning)|foresee",
    ),
    Category.K12: Kind(
        _("knowing when to doubt, check again or ask"),
        _("Is this a point where it pays to check again or get a second opinion?"),
        r"unsure|not sure|doubt|double[- ]check|second opinion|uncertain|ask(s|ed)? for help",
    ),
    Category.K13: Kind(
        _("a way of staying steady under pressure"),
        _("Is there something that helps keep things calm here, which you would like to pass on?"),
        r"calm|stress|panic|breath|under pressure|composure|frustrat|nerves",
    ),
    Category.K14: Kind(
        _("how people coordinate beyond what the forms say"),
        _("Is there something that people need to tell or ask each other here, beyond the form?"),
        r"hand-?over|hand-?off|colleague|crew|team\b|coordinat|outgoing|incoming|talk",
    ),
    Category.K15: Kind(
        _("a story or custom that carries a lesson"),
        _("Is there a story or a custom behind this that a newcomer should hear?"),
        r"story|stories|tradition|custom\b|years ago|old hands|legend|saying\b",
    ),
    Category.K16: Kind(
        _("a judgement of what is right where the rules run out"),
        _("Was there a question here of what is right or fair that the rules do not settle?"),
        r"ethic|fair(ly|ness)?\b|unfair|right thing|conscience|honest|refus|integrity",
    ),
    Category.K17: Kind(
        _("a sense of priorities beyond the task in hand"),
        _("Was there a wider priority or a trade-off in play here that others should know about?"),
        r"priorit|trade-?off|long[- ]term|strateg|bigger picture|bottleneck|next quarter",
    ),
}


def category_named(text: str) -> Category | None:
    """Takes K7 for K7_sensory."""
    named = (c for c in Category if text.strip().lower() in (c.name.lower(), c.value.lower()))
    return next(named, None)


CategoryInput = Annotated[Category, BeforeValidator(lambda raw: category_named(str(raw)) or raw)]


def infer_category(account: str) -> tuple[Category, bool]:
    """The category with most cue words, and whether that is a guess: none found, or a tie."""
    text = account.lower()
    scores = {c: len(set(re.findall(rf"\b({kind.cues})", text))) for c, kind in KINDS.items()}
    best, runner_up = sorted(scores, key=lambda category: -scores[category])[:2]
    return best, scores[best] == scores[runner_up]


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
