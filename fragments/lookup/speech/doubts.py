"""Whether a speaker says that something holds now, or denies, recalls, expects or wonders about it.

A needless doubt costs a question to the operator, and a missed one costs wrong guidance. No list
of cues is complete, so a state is sure only if every word of its clause is known to be harmless.
"""

from collections.abc import Collection, Iterable

from fragments.conditions import fields
from fragments.lookup.speech import cues, words
from fragments.lookup.speech.sentence import Heard, Sentence


class Doubts:
    def __init__(self, said: Sentence, named: Collection[int], familiar: Collection[int]) -> None:
        """`named` tokens are part of a value, as the "no" of no_start is, and so are no cue.

        `familiar` ones are the plant's own words, such as "bearing".
        """
        self.said, self.named, self.familiar = said, named, familiar

    def is_denied(self, heard: Heard) -> bool:
        """Whether a denial stands right before it, as in "no sign of a leak"."""
        said, at = self.said, heard.start - 1
        while said.word(at) in cues.AFTER_A_DENIAL:
            at -= 1
        if said.word(at) == "but" and said.word(at - 1) in ("anything", "all", "everything"):
            return True
        return bool(self._words([at]) & cues.DENYING) and at in said.clause(heard.start)

    def is_stated(self, heard: Heard) -> bool:
        said = self.said
        own = self._words(n for n in said.clause(heard.start) if n not in heard.span)
        later = range(heard.end, len(said.tokens))
        is_retracted = self._words(later) & cues.CORRECTING or any(
            self._words([n]) & cues.DENYING and not said.beside(n, 1) for n in later
        )
        leading = self._leading(heard)
        if is_retracted or (leading | own) & cues.UNSURE or leading & cues.DENYING:
            return False
        if said.word(heard.end) == "or":
            return False
        return self._is_here(heard, own) if heard.field in fields.IDENTITY else self._is_now(heard)

    def _is_here(self, heard: Heard, own: set[str]) -> bool:
        """Whether a machine or a place is the one that the speaker is asking about."""
        said = self.said
        before = self._words(n for n in said.clause(heard.start) if n < heard.start)
        is_cleared = own & cues.ALL_RIGHT or (own & cues.DENYING and own & cues.THE_CULPRIT)
        has_moved_on = own & cues.ANOTHER_TIME and any(
            token.word in {*cues.NOW, "today", "this"} for token in said.tokens[heard.end :]
        )
        has_a_double = self._words(range(len(said.tokens))) & cues.ANOTHER_ONE
        return not (is_cleared or has_moved_on or has_a_double or before & cues.ELSEWHERE)

    def _is_now(self, heard: Heard) -> bool:
        """Whether a state or a reading holds at this moment."""
        said, whole = self.said, self._sentence(heard)
        clause = said.clause(heard.start)
        if not all(n in heard.span or self._is_harmless(n, heard) for n in clause):
            return False
        is_recalled = self._words(whole) & cues.ANOTHER_TIME and not self._words(clause) & cues.NOW
        is_asked = said.word(clause[0]) in cues.ASKING or (
            said.is_a_question(heard.start) and whole[-1] in clause
        )
        later = range(clause[-1] + 1, len(said.tokens))
        is_over = self._words(later) & cues.OVER or any(
            self._words([n]) & cues.DENYING and said.beside(n, 1) in cues.NO_LONGER for n in later
        )
        return not (is_recalled or is_asked or is_over)

    def _is_harmless(self, at: int, heard: Heard) -> bool:
        said, word = self.said, self.said.word(at)
        if at in self.named or word in cues.HARMLESS:
            return True
        if said.tokens[at].is_number:  # "fan 13 is leaking", and not "shutdown at 6"
            return at - 1 in self.familiar or said.tokens[at].is_attached
        if word in cues.EVERY:
            return False
        if at in self.familiar or said.tokens[at].stem in words.stems_of(heard.field):
            return True
        is_going_on = word.endswith("ing") and said.beside(at, -1) in ("is", "s", "keeps")
        # "It is nearing high load" is not at high load, as "it is rattling at high load" is.
        is_apart = heard.start > at and said.word(heard.start - 1) in ("at", "on", "during")
        return is_going_on and is_apart

    def _sentence(self, heard: Heard) -> list[int]:
        tokens = self.said.tokens
        return [n for n, one in enumerate(tokens) if one.sentence == tokens[heard.start].sentence]

    def _leading(self, heard: Heard) -> set[str]:
        """A denial carries on through a list, as in "no leaks, smoke or cracks", until a "but"."""
        earlier = [n for n in self._sentence(heard) if n < heard.start]
        turn = max((n for n in earlier if self.said.word(n) == "but"), default=0)
        return self._words(n for n in earlier if n >= turn)

    def _words(self, places: Iterable[int]) -> set[str]:
        return {self.said.word(n) for n in places if n not in self.named}
