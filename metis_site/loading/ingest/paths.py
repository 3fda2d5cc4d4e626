"""JSONPath (RFC 9535), and text with paths in it. A fault is the rest of a sentence."""

import math
import re
from functools import cache, lru_cache
from typing import Any

from audit.refusals import quoted

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_MOST_COMMAS = 5
_PLACEHOLDER = re.compile(r"\{(\$[^{}]*)\}")


@cache
def _environment() -> Any:
    from jsonpath import JSONPathEnvironment
    from jsonpath.function_extensions import StartsWith

    environment = JSONPathEnvironment(strict=True)
    # One careless regular expression could hold the server for every workspace.
    del environment.function_extensions["match"], environment.function_extensions["search"]
    environment.function_extensions["startswith"] = StartsWith()
    return environment


@lru_cache(maxsize=1_024)
def compiled(path: str) -> Any:
    from jsonpath import JSONPathError

    bare = _QUOTED.sub("''", path)
    # Each of these makes the work grow as a power of the body's size.
    if "$" in bare[1:]:
        raise ValueError("has $ inside a filter; write @ for the thing that is tested.")
    if bare.count("..") > 1:
        raise ValueError("has .. twice; name the keys on the way instead.")
    if bare.count(",") - bare.count("startswith(") > _MOST_COMMAS:
        raise ValueError(f"has too many commas between selectors; the limit is {_MOST_COMMAS}.")
    try:
        return _environment().compile(path)
    except JSONPathError as error:
        raise ValueError(f"is not JSONPath: {error.message}, in {quoted(path)}.") from None
    except (RecursionError, ValueError, OverflowError):
        raise ValueError("is too deeply nested, or has too large a number.") from None


def found(path: str, document: dict[str, Any] | list[Any]) -> list[Any]:
    """What a path selects, with the items of a list in the place of that list."""
    try:
        matches = compiled(path).findall(document)
    except RecursionError:
        raise ValueError("cannot be read, since the JSON is nested too deeply.") from None
    return [one for match in matches for one in (match if isinstance(match, list) else [match])]


def as_filter(test: str) -> str:
    """The path that selects a record, from a list of just that record, if it passes the test."""
    return f"$[?{test}]"


def paths_in(template: str) -> list[str]:
    return [path for line in _lines(template) for path in _PLACEHOLDER.findall(line) or _path(line)]


def check_template(template: str) -> str:
    for line in _lines(template):
        if not _path(line) and re.search(r"\$[.\[]|\{\s*[$@]", _PLACEHOLDER.sub("", line)):
            raise ValueError(f"has {quoted(line)}; write a path inside text as {{$.name}}.")
    for path in paths_in(template):
        compiled(path)
    return template


def values(template: str, record: dict[str, Any]) -> list[str]:
    """For an id or a context: each line's values. Text with a gap in it gives none."""
    given = []
    for line in _lines(template):
        parts = {path: _texts(path, record) for path in paths_in(line)}
        if _path(line):
            given += parts[line]
        elif any(len(texts) > 1 for texts in parts.values()):
            raise ValueError(f"has several values for a path in {quoted(line)}; select one.")
        elif all(parts.values()):
            given.append(_filled(line, parts))
    return list(dict.fromkeys(given))


def prose(template: str, record: dict[str, Any]) -> str:
    """A line whose paths find nothing is left out. If no path finds anything, there is no text."""
    lines, has_news = [], not paths_in(template)
    for line in _lines(template):
        parts = {path: _texts(path, record) for path in paths_in(line)}
        if not parts or any(parts.values()):
            lines.append("\n".join(parts[line]) if _path(line) else _filled(line, parts))
            has_news = has_news or bool(parts)
    return "\n".join(lines) if has_news else ""


def _lines(template: str) -> list[str]:
    return [line.strip() for line in template.splitlines() if line.strip()]


def _path(line: str) -> list[str]:
    return [line] if line.startswith("$") else []


def _filled(line: str, parts: dict[str, list[str]]) -> str:
    return _PLACEHOLDER.sub(lambda placeholder: "; ".join(parts[placeholder[1]]), line)


def _texts(path: str, record: dict[str, Any]) -> list[str]:
    texts = (_text(path, value) for value in found(path, record) if value is not None)
    return [text for text in texts if text]


def _text(path: str, value: Any) -> str:
    if isinstance(value, dict | list):
        raise ValueError(f"finds an object or a list at {path}; select a value inside it.")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        if not math.isfinite(value) or abs(value) >= 2**53:
            raise ValueError(f"finds a number at {path} that has lost digits; send it as text.")
        return str(int(value)) if value.is_integer() else repr(value)
    return str(value).strip()
