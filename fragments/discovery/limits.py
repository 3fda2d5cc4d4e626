"""How large a log may be. At these limits, reading one takes about a gigabyte."""

from audit.refusals import TooLarge

BYTES = 200_000_000
ROWS = 2_000_000
COLUMNS = 200
CELLS = 25_000_000


def most_rows(columns: int) -> int:
    return min(ROWS, CELLS // max(columns, 1))


def check(*, columns: int, rows: int) -> None:
    if columns > COLUMNS:
        raise TooLarge(f"The log has {columns:,} columns; the limit is {COLUMNS}.")
    if rows > most_rows(columns):
        raise TooLarge(
            f"The log has too many rows; with {columns} columns the limit is "
            f"{most_rows(columns):,}. Export a shorter period, or fewer columns."
        )
