"""Finds the procedures of which a newly named one may be a revision, so that a person is asked."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from fragments.formats.markdown import FLAG
from fragments.records.upserts import Stored

_MOST = 10
_REVISION = re.compile(
    r"""(?<=[\W\d_]) (?: (?:revision|rev|version|ver|issue|edition) [\s._-]*
      | (?: (?-i:v) | (?<=\d[\s._-])[vr] ) (?=\d) )  # but "Tank V2" and "Reactor R1" are machines
    (?P<label> \d+(?:\.\d+)*[a-z]? | [a-z]\d* | (?<=[\s._-])[a-z]{2} ) (?![^\W_])""",
    re.IGNORECASE | re.VERBOSE,
)
# What else people add to a file's name when they save it again.
_RESAVED = re.compile(
    r"""\(\d+\)
    | (?<!\d)(?: (?:19|20)\d\d([._-]?)[01]\d\1[0-3]\d | \d\d?[._-]\d\d?[._-]20\d\d )(?!\d)
    | (?<![^\W_]) (?:copy\ of|copy|final|draft|new|old|latest|updated|revised|signed|approved)
      (?![^\W_])""",
    re.IGNORECASE | re.VERBOSE,
)


def revision_in(name: str) -> str:
    """C, for "SOP-30 rev C". It is empty if the name gives none."""
    return found["label"] if (found := _REVISION.search(name)) else ""


class _Name(NamedTuple):
    words: str  # without any revision, as in " sop 30 flange torque "
    number: str  # the words up to the end of the first number, as in " sop 30 ", or else empty

    @classmethod
    def of(cls, source: str) -> "_Name":
        bare = _RESAVED.sub(" ", _REVISION.sub(" ", source))
        parts = re.findall(r"\d+|[^\W\d_]+", bare.casefold()) or [source]
        words = "".join(f" {part.lstrip('0') or '0'}" for part in parts) + " "
        number = re.match(r"\D*\d[\d ]*", words)
        return cls(words, number[0] if number else "")

    def is_like(self, other: "_Name") -> bool:
        """SOP-30 is like "Copy of SOP 30" and "SOP-30 Flanges", but not SOP-31 or SOP-30-2."""
        if self.number and other.number:
            return self._has_number_of(other) or other._has_number_of(self)
        return self.words in other.words or other.words in self.words

    def _has_number_of(self, other: "_Name") -> bool:
        _, found, rest = self.words.partition(other.number)
        return bool(found) and not rest[:1].isdigit()


class Predecessors:
    """A table's sources were chosen, so they are alike only if they differ by a revision.

    A document is named after its file, which people rename, so its number and text count too.
    """

    def __init__(
        self, stored: Mapping[str, Stored], sent: Mapping[str, str], are_documents: bool
    ) -> None:
        self._stored, self._sent, self._are_documents = stored, sent, are_documents
        self._names = {source: _Name.of(source) for source in (*stored, *sent)}
        self._same_name = defaultdict(list)
        for source, name in self._names.items():
            self._same_name[name.words].append(source)

    def of(self, source: str) -> list[str]:
        """The likeliest first. Those with the same name include others that are being loaded."""
        name = self._names[source]
        found = [one for one in self._same_name[name.words][: _MOST + 1] if one != source]
        if self._are_documents:
            others = (one for one in self._stored if one not in self._sent)
            found += (one for one in others if name.is_like(self._names[one]))
            found += self._with_like_text(source)
        return list(dict.fromkeys(found))[:_MOST]

    def loaded_as(self, source: str) -> str | None:
        """The procedure that this one replaced in an earlier load, which kept its own name."""
        words, label = self._sent[source].split(), revision_in(source)
        for other in self._same_name[self._names[source].words]:
            row = self._stored.get(other)
            if row and label and row.revision == label and row.content.split() == words:
                return other
        return None

    def _with_like_text(self, source: str) -> list[str]:
        """Documents from one template share text, so two different numbers settle the matter."""
        own = _sentences(self._sent[source])
        shared = Counter(other for one in own for other in self._by_sentence.get(one, ()))
        return [
            other
            for other, count in shared.most_common()
            if count >= max(2, len(own) / 2) and not (_is_numbered(source) and _is_numbered(other))
        ]

    @cached_property
    def _by_sentence(self) -> dict[int, list[str]]:
        index = defaultdict(list)
        for source, row in self._stored.items():
            for sentence in _sentences(row.content) if source not in self._sent else ():
                index[sentence].append(source)
        return index


def _is_numbered(source: str) -> bool:
    """As document control numbers things, and unlike "scan0001" or "Document 2"."""
    return bool(re.match(r"[A-Z][A-Z _-]{0,12}\d|[^\W\d_]{1,4}[-_]\d", source))


def _sentences(text: str) -> set[int]:
    """A hash of each, since the index holds those of every stored procedure."""
    text = FLAG.sub("", text)
    pieces = (re.findall(r"\w+", piece) for piece in re.split(r"[.\n]", text.casefold()))
    return {hash(tuple(words)) for words in pieces if len(words) > 2}
