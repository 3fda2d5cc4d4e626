"""What a load overwrites, with the old value and the new."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import unified_diff

from audit.chain.differences import changed_passages
from audit.cli import terminal

_SHORT = 120  # longer text is shown by the lines that differ


@dataclass(frozen=True, slots=True)
class Difference:
    row: int
    name: str  # of the asset, term, member or item
    field: str
    old: str
    new: str

    @property
    def is_long(self) -> bool:
        return "\n" in self.old + self.new or max(len(self.old), len(self.new)) > _SHORT

    @property
    def pieces(self) -> list[tuple[str, str]]:
        return changed_passages(self.old, self.new)

    def lines(self) -> Iterator[str]:
        start = f"{terminal.cell(self.name)}: {self.field}"
        if not self.is_long:
            old, new = (terminal.cell(text or "(empty)") for text in (self.old, self.new))
            yield f"{start} from {old} to {new}"
            return
        yield f"{start} changes"
        before, after = ([*filter(str.strip, text.split("\n"))] for text in (self.old, self.new))
        for line in list(unified_diff(before, after, n=1, lineterm=""))[2:]:
            yield "  …" if line.startswith("@@") else f"  {line[0]} {terminal.cell(line[1:])}"


def in_words(value: object) -> str:
    if isinstance(value, list | tuple | set | frozenset):
        return "|".join(sorted(map(str, value)))
    return "" if value is None else str(value)
