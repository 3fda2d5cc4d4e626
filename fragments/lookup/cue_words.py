"""English words and turns of phrase that hint at a category, as workers say them.

Each category has telling cues and slight ones. Both are alternatives of a regular expression,
matched at the start of a word. Tune them on tests/fragments/accounts/tuning.tsv alone.
"""

import re
from functools import cache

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


def scores(text: str) -> dict[str, int]:
    """By the category's short name. A cue counts once, however often it is said."""
    said = " ".join(text.lower().replace("\u2019", "'").split())
    return {
        name: TELLING * len(set(telling.findall(said))) + SLIGHT * len(set(slight.findall(said)))
        for name, (telling, slight) in _compiled().items()
    }


@cache
def _compiled() -> dict[str, list[re.Pattern[str]]]:
    return {name: [re.compile(rf"\b(?:{cues})") for cues in both] for name, both in _CUES.items()}
