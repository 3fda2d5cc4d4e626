"""Recognises the columns that say who: a person, a crew or a badge. In doubt, it says yes."""

import re
import unicodedata
from collections.abc import Sequence

_WHO = re.compile(
    r"""(
    (shift|line|team|crew|cell|work)?(operator|worker|crew|team|supervisor|leader|manager)
    | employee | emp | empl | personnel | person | people | staff | member | colleague | oper | opr
    | technician | tech | engineer | mechanic | fitter | electrician | machinist | welder | setter
    | inspector | analyst | chemist | foreman | planner | contractor | driver | craftsman | trainee
    | gang | squad | brigade | badge | payroll | clockcard | user | login | logon | initials | email
    | author | owner | assignee | assigned | approver | reviewer | requester | requestor | reporter
    | originator | performer | responsible | signature | signoff | who | whom
    | (first|last|full|given|family|sur|fore|nick)name
    | bediener | mitarbeiter | werker | benutzer | bearbeiter | techniker | schichtfuhrer | prufer
    | personal | ausweis | mannschaft | vorname | nachname | pernr | ernam
    | operateur | equipe | technicien | utilisateur | matricule | prenom
    | operador | operario | empleado | tecnico | usuario | cuadrilla | operatore | squadra
    | medewerker | ploeg | monteur
    )s?(id|no|nr|num|number|nummer|name|code)?""",
    re.VERBOSE,
)
_ONLY_WHO = re.compile(r"name|names|nom|nombre|nome|naam|op(id|name)?|(clock|card)(no|number|id)")
_LAST_WORDS = {"by", "lead", "chief", "boss"}
_OF_A_NAME = {"id", "no", "nr", "number", "name", "code", "shift", "to", "on", "duty"}

_LOOKS_LIKE_SOMEONE = re.compile(
    r"""
    \S+@\S+\.\S+ | human:\S+ | [A-Za-z]+\\[a-z.]+[0-9]*
    | (?i:(crew|team|gang|squad|operator|worker|badge|employee|emp|tech|user)[\s_#-]*(\d+|[a-z]))
    | (?i:(crew|team|gang|squad)[\s_-]\w+ | \w+[\s_-](crew|team|gang|squad) | (mrs?|ms|dr)\.?\s\w+)
    | ([A-Z]\.\s?)+[A-Z][a-z'-]+ | [A-Z][a-z'-]+,?\s[A-Z]\. | [A-Z][a-z'-]+,\s[A-Z][a-z]+
    """,
    re.VERBOSE,
)
_GIVEN_NAMES = re.compile(
    r"""(?i)(
    ahmed|aisha|alex|ali|alice|amir|ana|andrea|andrew|anna|anne|ben|bob|brian|carlos|carol|chen
    |chris|dan|daniel|dave|david|elena|emma|eva|fatima|frank|george|hans|ian|ivan|james|jane|jim
    |joe|john|jorge|jose|juan|julia|karen|kevin|klaus|laura|linda|lisa|luis|marco|maria|marie|mary
    |michael|mike|mohammed|muhammad|olga|omar|paul|pedro|peter|pierre|piotr|priya|raj|ravi|richard
    |robert|sam|sara|sarah|stefan|steve|susan|thomas|tom|wei|william|yuki
    )([\s._][a-z'. -]+)?""",
    re.VERBOSE,
)


def in_heading(words: Sequence[str]) -> bool:
    plain = [*map(_unaccented, words)]
    return bool(plain) and (
        any(map(_WHO.fullmatch, (*plain, "".join(plain))))
        or bool(_ONLY_WHO.fullmatch("".join(plain)))
        or plain[-1] in _LAST_WORDS
        or "by" in plain[1:]
    )


def is_whole_heading(words: Sequence[str]) -> bool:
    """True of "Operator ID" and "Closed by", and not of "Operator action"."""
    rest = [word for word in words if word not in _OF_A_NAME and not in_heading([word])]
    return in_heading(words) and (not rest or words[-1] in _LAST_WORDS)


def among(values: Sequence[str]) -> bool:
    """Whether a column's distinct values look like people, whatever its heading."""
    plain = [*map(_unaccented, values)]
    found = sum(bool(_LOOKS_LIKE_SOMEONE.fullmatch(v) or _GIVEN_NAMES.fullmatch(v)) for v in plain)
    return found > 0 and 5 * found >= len(values)


def _unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
