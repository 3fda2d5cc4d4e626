"""The seventeen kinds of tacit knowledge, the whisper for each, and a guess from cue words.

The categories are those of Shahid, Suttie, Black and Garzón-Vico (2026); see the README.
A whisper asks about the work, and never asks anyone to justify their performance.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

from django.db import models
from django.utils.text import format_lazy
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
    scores = cue_scores(account)
    best, runner_up = sorted(scores, key=lambda name: -scores[name])[:2]
    return Category[best], scores[best] < TELLING or scores[best] == scores[runner_up]


def likely_categories(account: str) -> list[Category]:
    """Up to three that have a cue word in it, the likeliest first."""
    scores = cue_scores(account)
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


# English words and turns of phrase that hint at a category, as workers say them.
#
# Each category has telling cues and slight ones. Both are alternatives of a regular expression,
# matched at the start of a word. Tune them on tests/fragments/accounts/tuning.tsv alone.

TELLING, SLIGHT = 2, 1

_NUMBER = r"(?:\d+|one|two|three|four|five|six|seven|eight|nine|ten|twenty|thirty)"
_MACHINE = (
    r"(?:machine|unit|pump|press|line|oven|lathe|mill|tank|kiln|robot|one|\w{3,}(?<!oth)[eo]r)"
)

_CUES = {
    "K1": (
        r"steps?\b(?! away| back)|sequence|order of|in (?:that|this|the \w+) order|skip"
        r"|workaround|shortcut|procedure|checklist|sop\b|instructions?\b"
        r"|(?:manual|sheet|book|card) (?:says|has)|(?:miss|leave)e?s? out"
        r"|(?:not|isn't|never) (?:written|in the (?:book|manual))|other way (?:a?round)"
        r"|first\b[^.]{1,60}\b(?:then|finish|last)",
        r"first\b|then\b|before (?:you|i|we)\b|afterwards|extra\b|manual\b|purge|flush|rinse"
        r"|reset",
    ),
    "K2": (
        r"grip|posture|stance|wrists?\b|by feel|a feel for|muscle|knack|knees?\b|elbows?\b"
        r"|hips?\b|shoulders?\b|forearm|(?:your|my) (?:weight|back|body|feet|legs)\b"
        r"|light (?:hands?|touch)|fingertips|thumbs?\b(?<!of thumb)",
        r"by hand|hands?\b(?!-)|fingers?\b|foot\b|lean|brace|twist|flick|swing|nudge|squeez|snug"
        r"|gentl|push|pull",
    ),
    "K3": (
        r"rhythm|timing|pace|pacing|tempo\b|pause|cadence|a beat|count (?:to|of)|in time with"
        r"|the moment|too (?:soon|late)|(?:let|leave|give) \w+(?: \w+)? (?:sit|rest|stand|settle)"
        r"|(?:leave|give) it (?:\w+ ){1,3}(?:seconds?|minutes?)",
        r"wait|hurry|rush|slow|steady|seconds\b|minutes?\b|sooner|settle|just (?:as|after|before)"
        r"|gradual",
    ),
    "K4": (
        rf"quirk|temperamental|fussy|unlike|(?:this|that) (?:particular |old )?{_MACHINE}\b"
        r"|(?:runs?|reads?) (?:\w+ ){0,4}(?:hot|cold|high|low|fast|slow)(?:t?er)?\b"
        r"|the (?:others|rest)\b|doesn't like|mind of its own|(?:its|the) (?:twin|sister)",
        rf"(?:{_MACHINE}|number|no\.) {_NUMBER}\b|the (?:old|new|north|south|east|west) |sticks\b"
        r"|has always|ever since|backlash|drifts|plays up|the other \w+s\b",
    ),
    "K5": (
        r"material|moisture|damp\b|viscos|tacky|sticky|brittle|clump|humid|muggy|supplier|resin"
        r"|powder|pellet|granul|dough|flour|sugar|regrind|recycled|timber|alloy|castings\b|clay\b",
        r"grain|steel|paint|glue|ink\b|film\b|paper|board\b|rubber|plastic|wet|dry\b|drier|thick"
        r"|runny|soft|lump|cakes\b|stretch|shrink|swell|warp|curl|absorb|batch|deliver|foundry",
    ),
    "K6": (
        r"tools?\b|wrench|spanner|jig\b|screwdriver|shim|fixture|scraper|pliers|hammer|mallet"
        r"|chisel|feeler|call?iper|home-?made|(?:i|we) (?:bent|filed|ground|rigged|made|modified)",
        r"probe|blade|knife|brush|gun\b|rod\b|hook|wedge|tape\b|socket|magnet"
        r"|(?:bit|length|piece) of|us(?:e|ing) (?:an?|the)\b|angle",
    ),
    "K7": (
        r"sound|hear(?:d|s|ing)?\b|noise|smell|smelt|whiff|odour|stink|vibrat|hum(?:s|ming)?\b"
        r"|rattl(?:e|es|ing)\b|whin[ei]|listen|knocking|squea[lk]|hiss|buzz|rumbl|screech|chatter"
        r"|growl|whistl|(?:the|its) (?:note|pitch|tone)\b|back of (?:my|your|the) hand"
        r"|to the touch|feel (?:it )?through|taste",
        r"touch|feels?\b|felt\b|notice|warm\b|faint|tick|click|shudder|smoke|bubbles|flame"
        r"|ears?\b",
    ),
    "K8": (
        r"look(?:s|ed)? (?:off|wrong|right|good|neat|dull|muddy|cheap|like)|should look|sheen"
        r"|gloss|(?:the|a|proper|good|surface) finish\b|appearance|haz[ey]|cloudy|blemish"
        r"|workmanship|a (?:good|nice|proper|perfect|decent) (?!guide|while|bit|few|rule|idea)",
        r"colou?r|shade|shin[ey]|golden|neat|tidy|untidy|crisp|smooth|ragged|bloom|reject|looks\b"
        r"|by eye|edges",
    ),
    "K9": (
        r"rule of thumb|as a rule|my rule|usually|tends? to|roughly|typically|generally"
        r"|most of the time|times out of|near enough|good guide|go by\b|for (?:each|every)\b"
        r"|ballpark",
        r"whenever|normally|per\b|percent|double\b(?![- ]check)|hal(?:f|ve)\b|reckon|about an?\b"
        r"|handful|if it's (?:over|under|more|less)",
    ),
    "K10": (
        r"diagnos|cause[sd]?\b|fault|symptom|troubleshoot|traced?\b|ruled? out"
        r"|narrow(?:ed)? (?:it )?down|culprit|worked out|turn(?:s|ed) out|points? to"
        r"|tells you (?:where|which)|means? (?:the|a|it)"
        r"|it's (?:the|a) [^.,]{1,30},? (?:and )?not the",
        r"problem|trouble|(?:if|when)\b[^.]{1,60}\bit's (?:the|a|\w+al)\b|one by one|swap|blocked"
        r"|worn|whether|find\b|isolate",
    ),
    "K11": (
        r"anticipat|ahead of|about to|predict|pre-?empt|in advance"
        r"|(?:early|first) (?:sign|warning)|warning sign|foresee|forecast|(?:'s|is|are) going to"
        r"|caught out|see it coming"
        r"|before it (?:\w+ ){0,1}(?:trips|fails|goes|breaks|happens|arrives|blocks|jams)",
        r"early|ready|due\b|coming|starts? to|creep|climb|trend|next week|soon\b|spare|standby"
        r"|will\b|lined up",
    ),
    "K12": (
        r"unsure|not sure|doubt|double[- ]check|second (?:opinion|pair)|uncertain"
        r"|ask(?:s|ed)? for help|out of my depth|beyond me|my limits?|don't know"
        r"|(?:trust|rely on) my|my own work"
        r"|(?:call|get|ask|fetch) (?:some(?:one|body)|an? expert)|myself (?:guess|assum)",
        r"ask\b|tired|guess|mistakes?\b|memory|look it up|leave it to|check\b[^.]{1,30}again"
        r"|twice|confident|certain",
    ),
    "K13": (
        r"calm|stress|panic|breath(?:e|s|ing)?\b|under pressure|composure|frustrat|nerv(?:es|ous)"
        r"|temper\b|angry|anxious|fluster|rattled|wound up|get to (?:me|you)|(?:stay|keep) cool"
        r"|(?:keep|lose|clear) (?:my|your) (?:head|cool)|(?:step|walk) away|upset|tell myself",
        r"shout|worr|scare|fright|annoy|mood|shak(?:es|ing|y)|s[ai]t down|cup of",
    ),
    "K14": (
        r"hand-?over|hand-?off|colleague|crew|team\b|coordinat|outgoing"
        r"|incoming (?:shift|operator)|(?:next|other) shift|shift change|radio|together"
        r"|each other|face to face|my mate|heads[- ]up|let (?:\w+ ){1,3}know"
        r"|(?:i|we) (?:tell|warn|ring|phone)\b(?! myself)|one of us|arrangement",
        r"talk|tell (?:the|them)|nod\b|signal|lads\b|control room|so (?:that )?they|driver|a word"
        r"|chat\b",
    ),
    "K15": (
        r"story|stories|tale\b|tradition|custom\b|years ago|old[- ](?:hands|timers)|legend"
        r"|saying\b|(?:always|used to) sa(?:y|id)|known as|we call it|nickname|we've always"
        r"|back in (?:the|\d)|the (?:time|night|day|year) (?:the|when|that)|still talk|round here",
        r"apprentice|new starter|newcomer|trained me|taught me|remind|remember|forget|lesson"
        r"|happened",
    ),
    "K16": (
        r"ethic|fair(?:ly|ness)?\b|unfair|right thing|conscience|honest|refus|integrity|fudge"
        r"|falsif|live with|owe it|not prepared to|i (?:won't|wouldn't|will not)|own up"
        r"|cover (?:it )?up|(?:not|isn't|wasn't) right\b|(?:be|been|it's) wrong\b|said no|duty"
        r"|moral",
        r"legal|allowed|technically|even (?:if|when|though)|hurt|blame|sign(?:ed)? (?:off|for)"
        r"|truth",
    ),
    "K17": (
        r"priorit|trade-?off|long[- ](?:term|run)|strateg|big(?:ger)? picture|bottleneck|overall"
        r"|next (?:quarter|year|month)|the business|worth (?:the|it)|peak season|matters more"
        r"|(?:whole|rest of the) (?:plant|site|week|month|factory)"
        r"|lose (?:the|a|that) (?:customer|contract)",
        r"costs?\b|cheaper|money|afford|orders\b|customer|contract|downtime|rather\b|comes? first"
        r"|budget|schedule|throughput",
    ),
}


def cue_scores(text: str) -> dict[str, int]:
    """By the category's short name. A cue counts once, however often it is said."""
    said = " ".join(text.lower().replace("\u2019", "'").split())
    return {
        name: TELLING * len(set(telling.findall(said))) + SLIGHT * len(set(slight.findall(said)))
        for name, (telling, slight) in _compiled().items()
    }


@cache
def _compiled() -> dict[str, list[re.Pattern[str]]]:
    return {name: [re.compile(rf"\b(?:{cues})") for cues in both] for name, both in _CUES.items()}
