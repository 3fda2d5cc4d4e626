"""Says what a part of a long text needs from the rest: its page, its warnings and other steps.

Chain entries name parts by number, so where a text is split never changes. A part that cannot stand
alone is instead given with what it lacks.
"""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

from fragments.formats import markdown
from fragments.stores import index

_MOST_CARRIED = 1_500  # characters
# A warning runs to the end of its paragraph. A word alone, such as "DANGER", takes in the next.
_WARNING = re.compile(
    rf"^(?:\[Picture\] )?{markdown.WARNING}(?:\W*\n)?.*(?:\n(?!\s*(?:\n|\d+[.)] |#)).+)*"
    r"|^\[Check the original.*",
    re.MULTILINE | re.IGNORECASE,
)
# However a step is numbered: 1, 4.2, a) or in a table's first column.
_ANY_STEP = re.compile(
    r"^[*| ]*(?:Step +)?(?:\d{1,3}(?:\.\d+)*[.):]?|\(?[a-z][.)])[ |*]+[^\W\d]", re.M
)
_NOT_BODY = re.compile(rf"(?:\s|^#+ .*|{markdown.PAGE_MARK.pattern})*", re.MULTILINE)


class Outline:
    def __init__(self, text: str) -> None:
        self._text, self.parts = text, index.split_sections(text)
        self._starts = list(accumulate((len(part.text) for part in self.parts), initial=0))

    def place_of(self, number: int) -> dict[str, Any]:
        """The fields of an excerpt that say where this part stands. They count from 1."""
        place: dict[str, Any] = {"page": self._page(number)}
        if len(self.parts) > 1:
            section = self.parts[number].heading or None
            place |= {"section": section, "part": number + 1, "parts": len(self.parts)}
            first, last = self._run(number)
            if first < last:
                place["note"] = f"Parts {first + 1} to {last + 1} belong together; read them all."
            place["read_first"] = self._carried(number, first) or None
        return place

    def _page(self, number: int) -> str | None:
        start, end = self._starts[number : number + 2]
        body = found.end() if (found := _NOT_BODY.match(self._text, start, end)) else start
        before = [page for at, page in self._marks if at < body][-1:]
        pages = before + [page for at, page in self._marks if body <= at < end]
        return "-".join(dict.fromkeys(pages[:1] + pages[-1:])) or None

    def _run(self, number: int) -> tuple[int, int]:
        """The first and last of the parts that one run of steps ties to this one."""
        first = last = number
        while first in self._tied:
            first -= 1
        while last + 1 in self._tied:
            last += 1
        return first, last

    def _carried(self, number: int, first: int) -> list[str]:
        """The warnings that come before its steps, nearest first until there is no more room."""
        start, part = self._starts[number], self.parts[number]
        carried: list[str] = []
        for found in reversed(self._warnings if number in self._with_steps | self._tied else []):
            heading = self.parts[at := self._part_at(found.start())].heading
            is_above = part.heading.startswith(f"{heading} > ") or heading == part.heading
            ends_its_part = found.end() >= self._starts[at] + len(self.parts[at].text.rstrip())
            is_just_before = at == first - 1 and (ends_its_part or found[0].startswith("#"))
            if at < number and (at >= first or is_above or is_just_before):
                carried.insert(0, found[0].strip()[:_MOST_CARRIED])
            if sum(map(len, carried)) > _MOST_CARRIED:
                break
        table = self._text[:start].rpartition("\n\n")[2]
        if table.startswith("| ") and part.text.startswith("| "):  # which was cut from its header
            carried.append(table.partition("\n")[0])
        return carried

    def _part_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    @cached_property
    def _marks(self) -> list[tuple[int, str]]:
        return [(mark.start(), mark[1]) for mark in markdown.PAGE_MARK.finditer(self._text)]

    @cached_property
    def _warnings(self) -> list[re.Match[str]]:
        return list(_WARNING.finditer(self._text))

    @cached_property
    def _steps(self) -> list[tuple[int, int, bool]]:
        """Each one's part and number, and whether it is written as a heading."""
        found = markdown.STEP.finditer(self._text)
        return [(self._part_at(one.start()), int(one[1]), one[0][0] == "#") for one in found]

    @cached_property
    def _with_steps(self) -> set[int]:
        return {self._part_at(step.start()) for step in _ANY_STEP.finditer(self._text)}

    @cached_property
    def _tied(self) -> set[int]:
        """The parts that go on from the part before."""
        tied: set[int] = set()
        for (before, count, was_heading), (part, step, is_heading) in pairwise(self._steps):
            # Numbered headings are chapters, and a heading counts as a step only beside a step.
            is_next = step == count + 1 and not (was_heading and is_heading)
            if is_next or (step > 1 and not is_heading and not was_heading):
                tied.update(range(before + 1, part + 1))
        for part in self._with_steps:
            for at in (part, part + 1):  # a section that was cut for its length
                if (
                    0 < at < len(self.parts)
                    and self.parts[at].heading == self.parts[at - 1].heading
                ):
                    tied.add(at)
        return tied
