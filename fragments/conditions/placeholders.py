"""Values that say that there is no value: a model's "unknown", or a dead sensor's status.

No such list is complete. Where a missed spelling would matter, reviewers close the vocabulary.
"""

import re
from functools import lru_cache

from fragments.conditions import fields
from fragments.conditions.spelling import words
from fragments.conditions.vocabulary import Terms

# One of these words anywhere in a value is enough, as in "mode unknown".
_NO_VALUE_WORD = re.compile(
    r"""\b(
        un(known|available|defined|specified|determined|certain|sure|clear|confirmed|verified
          |readable|reported)
        | indeterminate | questionable | placeholder | redacted | null | tbd | tbc | idk
        | maybe | perhaps | possibly | probably | presumably | likely | assumed
        | unbekannt | inconnue? | desconocid[oa] | sconosciuto | onbekend
    )\b""",
    re.VERBOSE,
)
# These are matched against the whole value, with its separators removed.
_NO_VALUE = re.compile(
    r"""
    unk | unset | nan | tba | todo | missing | omitted | x{3,} | objectobject | nonetype
    | (value|data|reading|signal)(missing|lost|error|invalid) | missing(value|data|reading)
    | (is)?not(yet)?(known|available|applicable|provided|specified|given|set|stated|sure|found
        |recorded|reported|measured|defined|determined|connect(ed)?|configured|initiali[sz]ed)
    | no(data|value|reading|signal|response|result|sample|info(rmation)?|idea|comms?
        |communication|connection)(available)?
    | i?(dont|donot|cannot|cant)(know|tell|say|determine)
    # The states that historians and OPC servers send in place of a reading.
    | .*iotimeout | bad(input|quality|data|value|total|status|pv|sensor|signal) | settobad
    | bad(no|not|comm|config|device|sensor|outof|waiting|timeout|node|server|connection).*
    | uncertain.+ | (quality|status)bad | 0x[48][0-9a-f]{7}
    | (comms?|communications?|connection|sensor|device|io|calc|equip|read|scan|config)
        (fail(ed|ure)?|error|fault|loss|lost|timeout|off|down)
    | loss?t?(of)?(comms?|communications?|connection|signal)
    | ptcreated | intfshut | arcoffline | outofserv | invaliddata | tagnotfound | accessdenied
    | (over|under|outof)range
    """,
    re.VERBOSE,
)
# A plant may mean something by these, as in "allergen: none". It says so by making one a term.
_DOUBTFUL = re.compile(
    r"none|nil|nothing|n[ak]|nd|nat|void|blank|default|any|all|various|pending|string|value"
    r"|bad|err(or)?[0-9]*|invalid|stale|timeout|timedout|offline|disconnected|inf(inity)?"
)
# These are ordinary modes and triggers, but a reading that gives one has no measurement.
_DOUBTFUL_READING = re.compile(
    r"shutdown|configure|fault(ed|y)?|fail(ed|ure)?|unitdown|outofservice|overflow|bad[a-z]{4,}"
)
# A question, a denial, a comparison, a spreadsheet's error, or a template that was not filled in.
_NO_PLAIN_VALUE = re.compile(r".*[?\ufffd].*|not_.+|[<>≤≥≠~!{%$].*|#[^0-9].*[!?a]", re.DOTALL)
_SENTINEL = re.compile(r"-(9{3,}(\.(0+|9+|25))?|32768(\.0+)?)(_?[^0-9.,].*)?")


def is_placeholder(name: str, value: str, terms: Terms) -> bool:
    """Whether a normalised value of this field says nothing of the field's real value."""
    is_certain, is_doubtful = _judged(value, name not in fields.NAMED)
    return is_certain or (is_doubtful and not terms.knows(value))


def is_sentinel(value: str) -> bool:
    """Whether a normalised value is a number that loggers write for no reading, as -9999."""
    return bool(_SENTINEL.fullmatch(value))


@lru_cache(maxsize=1_024)
def _judged(value: str, is_reading: bool) -> tuple[bool, bool]:
    """Whether a value is certainly a placeholder, and whether it may be one."""
    parts = words(value)
    joined = "".join(parts)
    is_certain = not value or _NO_VALUE.fullmatch(joined) or _NO_VALUE_WORD.search(" ".join(parts))
    is_doubtful = (
        not joined
        or _DOUBTFUL.fullmatch(joined)
        or _NO_PLAIN_VALUE.fullmatch(value)
        or is_sentinel(value)
        or (is_reading and _DOUBTFUL_READING.fullmatch(joined))
    )
    return bool(is_certain), bool(is_doubtful)
