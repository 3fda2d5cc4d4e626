"""Finds the strings that a worker can meet. `make messages` brings the catalogues up to them."""

import ast
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from babel.messages import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract
from django.utils.translation import templatize

import metis_site
from metis_site.config.home import LOCALE_DIR
from metis_site.workers import catalogues

ROOT = LOCALE_DIR.parents[1]
SOURCES = Path(__file__).with_name("sources.txt")

_KEYWORDS: dict[str, Any] = {
    **DEFAULT_KEYWORDS,
    "gettext_lazy": None,
    "gettext_noop": None,
    "ngettext_lazy": (1, 2),
    "pgettext_lazy": ((1, "c"), 2),
}


def workers_strings() -> Catalog:
    found = Catalog()
    for path, names in sources().items():
        for _line, message, _notes, context in extract("python", _code(path, names), _KEYWORDS):
            found.add(message, locations=[(str(path.relative_to(ROOT)), 0)], context=context)
    return found


def sources() -> dict[Path, list[str]]:
    """Each file, with the top-level names to take from it. None means the whole file."""
    chosen: dict[Path, list[str]] = {}
    for line in SOURCES.read_text(encoding="utf-8").splitlines():
        if not line or line.startswith("#"):
            continue
        pattern, *names = line.split()
        if not (paths := sorted(ROOT.glob(pattern.removeprefix("!")))):
            raise LookupError(f"{SOURCES.name} lists {pattern}, which matches no file.")
        for path in paths:
            if pattern.startswith("!"):
                del chosen[path]
            else:
                chosen[path] = names
    return chosen


def _code(path: Path, names: list[str]) -> io.BytesIO:
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".py":  # Django makes calls of its tags, and keeps its ragged indentation
        text = "\n".join(line.strip() for line in templatize(text).splitlines())
    elif names:
        defined = dict(_definitions(text))
        text = "\n".join(ast.unparse(defined[name]) for name in names)
    return io.BytesIO(text.encode())


def _definitions(text: str) -> Iterator[tuple[str, ast.stmt]]:
    for node in ast.parse(text).body:
        match node:
            case (
                ast.ClassDef(name=name)
                | ast.FunctionDef(name=name)
                | ast.Assign(targets=[ast.Name(id=name)])
                | ast.AnnAssign(target=ast.Name(id=name))
            ):
                yield name, node


def update_catalogues() -> None:
    """A changed string keeps its nearest translation, marked fuzzy until someone checks it."""
    needed = workers_strings()
    for path in catalogues.all_in(LOCALE_DIR):
        catalogue = catalogues.read_catalogue(path)
        catalogue.update(needed, update_creation_date=False)
        catalogues.write_catalogue(path, catalogue)
        catalogues.compile_file(path, catalogues.read_catalogue(path))


if __name__ == "__main__":
    metis_site.setup()
    update_catalogues()
