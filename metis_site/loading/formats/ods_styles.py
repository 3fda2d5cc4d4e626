"""Writes an OpenDocument cell's data style (ODF 1.3 part 3, 16.29) as a number format's code."""

from typing import Any

_STYLE, _NUMBER = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("style", "datastyle")
)
TAGS = [f"{_STYLE}style"]
TAGS += [f"{_NUMBER}{kind}-style" for kind in ("number", "percentage", "currency", "text")]
_COLOUR = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}color"


class Styles:
    """Add each element that has one of `TAGS`, before asking about any cell."""

    def __init__(self) -> None:
        self._of_cells: dict[str | None, tuple[str | None, str | None]] = {}
        self._sections: dict[str | None, str] = {}
        self._maps: dict[str | None, list[tuple[str, str]]] = {}

    def add(self, element: Any) -> None:
        name = element.get(f"{_STYLE}name")
        if element.tag != f"{_STYLE}style":
            is_percentage = element.tag == f"{_NUMBER}percentage-style"
            self._sections[name] = "".join(_part(one, is_percentage) for one in element)
            self._maps[name] = [
                (one.get(f"{_STYLE}condition"), one.get(f"{_STYLE}apply-style-name"))
                for one in element.iter(f"{_STYLE}map")
            ]
        elif element.get(f"{_STYLE}family") == "table-cell":
            data, parent = (element.get(f"{_STYLE}{n}-style-name") for n in ("data", "parent"))
            self._of_cells[name] = data, parent

    def code(self, cell_style: str | None) -> str:
        """Empty if the cell has no format for numbers."""
        for _ in range(20):  # styles can be based on each other in a circle
            data, cell_style = self._of_cells.get(cell_style, (None, None))
            if data or not cell_style:
                break
        conditional = (
            f"[{condition.removeprefix('value()').replace('!=', '<>')}]{self._sections[style]}"
            for condition, style in self._maps.get(data, ())
        )
        return ";".join([*conditional, self._sections.get(data, "")])


def _part(element: Any, is_percentage: bool) -> str:
    match element.tag.removeprefix(_NUMBER):
        case "text" | "currency-symbol":
            return _quoted(element.text, is_percentage)
        case "number":
            return _mask(element)
        case "scientific-number" | "fraction":
            return "General"
        case "text-content":
            return "@"
    return "[Red]" if element.get(_COLOUR) else ""


def _mask(number: Any) -> str:
    """Decimal places are left out, since a value is never rounded."""
    zeros = min(int(number.get(f"{_NUMBER}min-integer-digits", 1)), 255)
    texts = {
        min(int(one.get(f"{_NUMBER}position")), 255): _quoted(one.text)
        for one in number.iter(f"{_NUMBER}embedded-text")
    }
    places = reversed(range(max(zeros, max(texts, default=0) + 1)))  # counted from the right
    mask = "".join(("0" if at < zeros else "#") + texts.get(at, "") for at in places)
    factor = float(number.get(f"{_NUMBER}display-factor", 1))
    scales = {1000.0**commas: "," * commas for commas in range(6)}
    return mask + scales.get(factor, f"[divided by {factor:g}]")


def _quoted(text: str | None, is_percentage: bool = False) -> str:
    """Only in a percentage style does a percent sign multiply the value."""
    quoted = '"' + (text or "").replace('"', '"\\""') + '"'
    return quoted.replace("%", '"%"', 1) if is_percentage else quoted
