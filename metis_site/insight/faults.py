"""Finds the faults that recur among one machine's cases.

A fault is named only from the lists here. A word that the cases merely share could be the name of
whoever did the work.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from fragments.lookup.likeness import likeness, stems

FEWEST = 3
LEAST_LIKENESS = 0.6
COMPARED_MOST = 60

_PARTS = """
    actuator bearing belt blade brake breaker bushing cable chain chuck clutch contactor coupling
    cylinder diaphragm encoder fan filter fuse gasket gearbox gland gripper heater hose impeller
    insert inverter nozzle o-ring piston pulley relay roller seal sensor shaft solenoid spindle
    spring sprocket strainer switch thermocouple transmitter valve winding
"""
_PART = re.compile(rf"\b({'|'.join(_PARTS.split())})(?:e?s)?\b")
_SYMPTOM = re.compile(
    r"""\b(?:
    (?P<leak>leak|drip|weep|seep) | (?P<trip>trip(?!le)) | (?P<seizure>seiz)
    | (?P<vibration>vibrat|shak|chatter) | (?P<overheating>overheat|hot\b|high\ temp)
    | (?P<jam>jam|stuck|stick) | (?P<blockage>blocked|blockage|clog|plugged|chok|foul)
    | (?P<crack>crack|fractur) | (?P<wear>worn|wear) | (?P<noise>nois|squeal|rattl|knock)
    | (?P<corrosion>corro|rust) | (?P<misalignment>misalign) | (?P<cavitation>cavitat)
    | (?P<slipping>slip) | (?P<drift>drift) | (?P<overload>overload) | (?P<looseness>loose)
    )""",
    re.VERBOSE,
)
_TROUBLE = re.compile(r"\b(fail|fault|broke|damage|snapp|burn|blown|defect|alarm)")
_ROUTINE = re.compile(
    r"\b(p?pm\b|prevent|planned|scheduled|routine|inspect|lubricat|calibrat|greas|daily|weekly"
    r"|monthly|quarterly|annual|statutory)"
)
_DENIED = re.compile(r"\b(?:no|not|without|(?:check|inspect|look)\w*(?: \w+){0,3} for)\s[^.;,]*")


@dataclass(frozen=True)
class PastCase:
    source: str
    day: date | None
    text: str


def recurring(cases: Sequence[PastCase]) -> Iterator[tuple[str, list[PastCase]]]:
    """Each fault with its cases. Its name is empty where the cases only read alike."""
    tags: dict[PastCase, tuple[set[str], set[str]]] = {}
    for case in cases:
        text = case.text[:2_000].lower()
        affirmed = _DENIED.sub("", text)
        symptoms = {found.lastgroup or "" for found in _SYMPTOM.finditer(affirmed)}
        if symptoms or _TROUBLE.search(affirmed) or not _ROUTINE.search(text):
            tags[case] = set(_PART.findall(affirmed)), symptoms
    for side in (0, 1):  # a part says more than a symptom does
        while tag := _commonest([both[side] for both in tags.values()], FEWEST):
            group = {case: tags.pop(case) for case in list(tags) if tag in tags[case][side]}
            symptom = _commonest([both[1] for both in group.values()], len(group) / 2)
            yield tag if side else f"{tag} {symptom or 'trouble'}", list(group)
    unnamed = [case for case, both in tags.items() if not any(both)][:COMPARED_MOST]
    words = {case: stems(case.text[:2_000]) for case in unnamed}
    groups = [
        [other for other in unnamed if likeness(words[case], words[other]) >= LEAST_LIKENESS]
        for case in unnamed
    ]
    if len(largest := max(groups, key=len, default=[])) >= FEWEST:
        yield "", largest


def _commonest(sets: list[set[str]], fewest: float) -> str:
    counts = Counter(tag for some in sets for tag in sorted(some))
    return next((tag for tag, count in counts.most_common(1) if count >= fewest), "")
