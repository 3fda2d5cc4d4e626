"""Reads a log once, in batches, and keeps only arrays: of the action, the time and each column."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np
from numpy.typing import NDArray

from audit.refusals import InvalidInput, quoted
from fragments.conditions import fields, spelling
from fragments.conditions.vocabulary import NO_TERMS, Vocabulary, loosely, normalise
from fragments.discovery import logs
from fragments.discovery.logs import Why
from fragments.discovery.mining import headings
from fragments.discovery.mining.columns import SAMPLED, Column, ColumnReader, Numbers, TimeReader
from fragments.discovery.mining.headings import Heading
from fragments.formats.values import decimal_marks

Mask = NDArray[np.bool_]
CELLS_IN_A_BATCH = 60_000
_SAYS_NOTHING = {"action", "actions", "operator_action", "action_taken", "event", "activity"}


@dataclass
class Log:
    action: str  # in words, such as "eased off"
    taken: Mask
    columns: list[Column]
    left_out: dict[Heading, Why]
    place: dict[str, str]  # the identity fields on which every row agrees
    time: Numbers | None = None
    time_column: str = ""


def read_log(
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    action: str,
    ignore: Sequence[str] = (),
    include: Sequence[str] = (),
    vocabulary: Vocabulary = NO_TERMS,
) -> Log:
    rows = iter(rows)
    top = list(islice(rows, 1))
    units_row = top.pop() if top and headings.is_a_row_of_units(top[0]) else ()
    named = headings.read_headings(header, units_row)
    included = {headings.find_heading(named, name, "include") for name in include}
    disclosure = headings.Disclosure(included, vocabulary)
    acted = _ActionReader(named, action, disclosure)
    unread = {one: Why.UNNAMED for one in named if not one.text}
    unread |= {headings.find_heading(named, name, "ignore"): Why.IGNORED for name in ignore}
    readers = [
        ColumnReader(one, disclosure, unread.get(one)) for one in named if one != acted.heading
    ]
    clock, dated = TimeReader(), None
    for number, batch in enumerate(_batches(chain(top, rows), len(header))):
        acted.add(batch[acted.heading.place])
        _settle_decimal_marks(readers, batch)
        for reader in readers:
            reader.add(batch[reader.heading.place])
        if number == 0:
            dated = next((reader.heading for reader in readers if reader.holds_dates), None)
        if dated:
            clock.add(batch[dated.place])

    log = Log(acted.words, acted.finish(), [], {}, {})
    if dated:
        log.time, log.time_column = clock.seconds(), dated.text
    for reader in readers:
        _take(log, reader.heading, reader.finish())
        if reader.only_value and reader.heading.key in fields.IDENTITY:
            log.place[reader.heading.key] = reader.only_value
    return log


def _take(log: Log, heading: Heading, column: Column | Why) -> None:
    if isinstance(column, Why):
        log.left_out[heading] = column
    elif heading.names_a_clock and not column.labels:
        log.left_out[heading] = Why.TIME
        if log.time is None:
            log.time, log.time_column = column.values, heading.text
    else:
        log.columns.append(column)


def _batches(rows: Iterator[Sequence[str]], width: int) -> Iterator[list[tuple[str, ...]]]:
    """Each is a list of columns."""
    count = 0
    while batch := list(islice(rows, CELLS_IN_A_BATCH // width)):
        count += len(batch)
        logs.check_log_size(columns=width, rows=count)
        columns = list(zip_longest(*batch, fillvalue=""))
        yield columns + [("",) * len(batch)] * (width - len(columns))


def _settle_decimal_marks(readers: list[ColumnReader], batch: list[tuple[str, ...]]) -> None:
    """A column of numbers like 1,551 follows the log's other columns, and is never guessed at."""
    doubtful = {}
    for reader in readers:
        cells = batch[reader.heading.place]
        if not (reader.why or reader.numbers.mark) and _has_marks("".join(cells)):
            marked = list(islice(filter(_has_marks, cells), SAMPLED))
            proven, doubtful[reader] = decimal_marks(marked)
            if proven:
                reader.numbers.mark = min(proven)  # with both, a comma; then 4.5 still reads
    shown = {reader.numbers.mark for reader in readers} - {""}
    for reader, marks in doubtful.items():
        if marks and not reader.numbers.mark:
            if len(shown) == 1 or marks == {"."}:
                reader.numbers.mark = max(shown, default=".")
            else:
                reader.why = Why.COMMAS


def _has_marks(text: str) -> bool:
    return "." in text or "," in text


class _ActionReader:
    def __init__(self, named: list[Heading], action: str, disclosure: headings.Disclosure) -> None:
        name, _, value = (part.strip() for part in action.partition("="))
        if not (name and normalise(value)):
            raise InvalidInput(f"is {quoted(action)}; write it as COLUMN=VALUE.", field="action")
        self.heading, self.value = headings.find_heading(named, name, "action"), value
        if headings.plainly_says_who(self.heading, value):
            raise InvalidInput(
                "names a person or a crew. Metis looks for what is done, never for who does it.",
                field="action",
            )
        self._disclosure = disclosure
        self._seen: dict[str, bool] = {}
        self._taken: list[Mask] = []

    @property
    def words(self) -> str:
        column, value = " ".join(self.heading.words), self.value.replace("_", " ")
        if spelling.is_same("true", self.value) or normalise(self.value) == "x":
            return column
        return value if self.heading.key in _SAYS_NOTHING else f"{column}: {value}"

    def add(self, cells: Sequence[str]) -> None:
        if len(self._seen) > 10_000:  # a column of free text, which must not fill the memory
            self._seen.clear()
        for cell in set(cells).difference(self._seen):
            self._seen[cell] = self._is_the_value(cell)
        self._taken.append(np.array([self._seen[cell] for cell in cells]))

    def finish(self) -> Mask:
        if not self._taken:
            raise InvalidInput("The log has a header, but no rows.")
        taken = np.concatenate(self._taken)
        if not taken.any():
            values = sorted({cell.strip() for cell in self._seen} - {""})
            may_list = 0 < len(values) <= 12 and all(
                spelling.opposite(value) or self._disclosure.allows(self.heading, value)
                for value in values
            )
            hint = f"it has {', '.join(map(quoted, values))}" if may_list else "check its spelling"
            raise InvalidInput(
                f"is in no row: {quoted(self.heading.text)} is never {quoted(self.value)}; {hint}.",
                field="action",
            )
        if taken.all():
            raise InvalidInput(
                "is in every row; the log also needs the times when it was not taken.",
                field="action",
            )
        return taken

    def _is_the_value(self, cell: str) -> bool:
        if loosely(normalise(cell)) == loosely(normalise(self.value)):
            return True
        return bool(spelling.opposite(self.value)) and spelling.is_same(self.value, cell)
