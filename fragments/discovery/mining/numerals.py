"""Reads a column's numbers as its author wrote them: 1,551.5 or 1.551,5, bare or with a unit."""

import re
from collections.abc import Sequence
from fractions import Fraction
from math import nan

import numpy as np
from numpy.typing import NDArray

from fragments.conditions import units
from fragments.conditions.placeholders import is_sentinel
from fragments.conditions.quantities import NUMBER_AND_REST
from fragments.formats.values import with_decimal_point

Numbers = NDArray[np.float64]


class NumberReader:
    """For one column. A cell that holds no number, or a logger's -9999, becomes NaN."""

    def __init__(self, unit: str) -> None:
        self.unit = unit
        self.mark = ""  # the decimal mark, once a cell has shown it

    def read(self, cells: Sequence[str]) -> Numbers:
        try:
            numbers = self._read_plain(cells)
        except ValueError:
            known = {cell: self._read_one(cell) for cell in dict.fromkeys(cells)}
            numbers = np.array([known[cell] for cell in cells])
        numbers[~(np.abs(numbers) < 1e15)] = nan
        for low in np.unique(numbers[numbers <= -999])[:20]:
            if is_sentinel(str(low)):
                numbers[numbers == low] = nan
        return numbers

    def _read_plain(self, cells: Sequence[str]) -> Numbers:
        """Most columns need no more than this, which is several times quicker."""
        joined = "".join(cells)
        if "_" in joined or (self.mark == "," and "." in joined):  # Python reads 1_2 as 12
            raise ValueError
        if self.mark == ",":
            cells = [cell.replace(",", ".") for cell in cells]
        if "" in cells:
            cells = [cell or "nan" for cell in cells]
        return np.fromiter(map(float, cells), float, len(cells))

    def _read_one(self, cell: str) -> float:
        text = with_decimal_point(cell, self.mark or ".")
        parts = NUMBER_AND_REST.fullmatch(text)
        if parts is None:
            return nan
        if not parts[2]:
            return float(parts[1])
        # A letter straight after digits makes a name, such as bay 12A or mould 3K.
        if re.fullmatch(r"\d+[A-Za-z]", text) or not (given := units.find_unit(parts[2])):
            return nan
        self.unit = self.unit or parts[2]
        wanted = units.find_unit(self.unit)
        if given == wanted:
            return float(parts[1])
        same = units.convert(Fraction(parts[1]), given, wanted) if wanted else None
        return nan if same is None or abs(same) > 1e15 else float(same)
