"""Whether a speaker says that something holds now, or denies, recalls, expects or wonders about it.

A needless doubt costs a question to the operator, and a missed one costs wrong guidance. No list
of cues is complete, so a state is sure only if every word of its clause is known to be harmless.
"""

from collections.abc import Collection, Iterable

from fragments.conditions import fields
from fragments.lookup.speech import sentence
from fragments.lookup.speech.sentence import Mention, Sentence, word_set


class Doubts:
    def __init__(self, said: Sentence, named: Collection[int], familiar: Collection[int]) -> None:
        """`named` tokens are part of a value, as the "no" of no_start is, and so are no cue.

        `familiar` ones are the plant's own words, such as "bearing".
        """
        self.said, self.named, self.familiar = said, named, familiar

    def is_denied(self, heard: Mention) -> bool:
        """Whether a denial stands right before it, as in "no sign of a leak"."""
        said, at = self.said, heard.start - 1
        while said.word(at) in AFTER_A_DENIAL:
            at -= 1
        if said.word(at) == "but" and said.word(at - 1) in ("anything", "all", "everything"):
            return True
        return bool(self._words([at]) & DENYING) and at in said.clause(heard.start)

    def is_stated(self, heard: Mention) -> bool:
        said = self.said
        own = self._words(n for n in said.clause(heard.start) if n not in heard.span)
        later = range(heard.end, len(said.tokens))
        is_retracted = self._words(later) & CORRECTING or any(
            self._words([n]) & DENYING and not said.beside(n, 1) for n in later
        )
        leading = self._leading(heard)
        if is_retracted or (leading | own) & UNSURE or leading & DENYING:
            return False
        if said.word(heard.end) == "or":
            return False
        return self._is_here(heard, own) if heard.field in fields.IDENTITY else self._is_now(heard)

    def _is_here(self, heard: Mention, own: set[str]) -> bool:
        """Whether a machine or a place is the one that the speaker is asking about."""
        said = self.said
        before = self._words(n for n in said.clause(heard.start) if n < heard.start)
        is_cleared = own & ALL_RIGHT or (own & DENYING and own & BLAMING)
        has_moved_on = own & ANOTHER_TIME and any(
            token.word in {*NOW, "today", "this"} for token in said.tokens[heard.end :]
        )
        has_a_double = self._words(range(len(said.tokens))) & ANOTHER_ONE
        return not (is_cleared or has_moved_on or has_a_double or before & ELSEWHERE)

    def _is_now(self, heard: Mention) -> bool:
        """Whether a state or a reading holds at this moment."""
        said, whole = self.said, self._sentence(heard)
        clause = said.clause(heard.start)
        if not all(n in heard.span or self._is_harmless(n, heard) for n in clause):
            return False
        is_recalled = self._words(whole) & ANOTHER_TIME and not self._words(clause) & NOW
        is_asked = said.word(clause[0]) in ASKING or (
            said.is_a_question(heard.start) and whole[-1] in clause
        )
        later = range(clause[-1] + 1, len(said.tokens))
        is_over = self._words(later) & OVER or any(
            self._words([n]) & DENYING and said.beside(n, 1) in NO_LONGER for n in later
        )
        return not (is_recalled or is_asked or is_over)

    def _is_harmless(self, at: int, heard: Mention) -> bool:
        said, word = self.said, self.said.word(at)
        if at in self.named or word in HARMLESS:
            return True
        if said.tokens[at].is_number:  # "fan 13 is leaking", and not "shutdown at 6"
            return at - 1 in self.familiar or said.tokens[at].is_attached
        if word in EVERY:
            return False
        if at in self.familiar or said.tokens[at].stem in sentence.stems_of(heard.field):
            return True
        is_going_on = word.endswith("ing") and said.beside(at, -1) in ("is", "s", "keeps")
        # "It is nearing high load" is not at high load, as "it is rattling at high load" is.
        is_apart = heard.start > at and said.word(heard.start - 1) in ("at", "on", "during")
        return is_going_on and is_apart

    def _sentence(self, heard: Mention) -> list[int]:
        tokens = self.said.tokens
        return [n for n, one in enumerate(tokens) if one.sentence == tokens[heard.start].sentence]

    def _leading(self, heard: Mention) -> set[str]:
        """A denial carries on through a list, as in "no leaks, smoke or cracks", until a "but"."""
        earlier = [n for n in self._sentence(heard) if n < heard.start]
        turn = max((n for n in earlier if self.said.word(n) == "but"), default=0)
        return self._words(n for n in earlier if n >= turn)

    def _words(self, places: Iterable[int]) -> set[str]:
        return {self.said.word(n) for n in places if n not in self.named}


# The English words that make a statement less than a fact, and those that never do.

DENYING = word_set("no not never none nothing neither nor without non hardly barely except")
AFTER_A_DENIAL = word_set("a an the any on in at of sign signs more longer visible")
NO_LONGER = word_set("it now any anymore longer more really found there true")
UNSURE = word_set(
    "maybe perhaps possibly possible probably likely unlikely might may could if unless whether "
    "either or think thought guess reckon suspect suspected suppose supposed unsure doubt "
    "wonder wondering apparently hope assume pretend imagine say"
)
ANOTHER_TIME = word_set(
    "was were had did used ran yesterday earlier ago previously previous once history last "
    "will ll gonna tomorrow later soon next before after until till due planned tonight "
    "planning plan scheduled expect expecting expected preparing forecast when whenever "
    "usually normally sometimes monday tuesday wednesday thursday friday saturday sunday"
)
NOW = word_set("now currently moment")
OVER = word_set(
    "stopped gone fixed cleared repaired resolved cured sorted dealt ended over finished done "
    "ruled false absent negative fine ok okay normal passed away disappeared subsided ceased "
    "cancelled aborted quit"
)
NOT_SEEN = word_set(
    "check checking look looking watch watching test testing inspection inspecting risk free "
    "detector sensor alarm switch drill procedure training avoiding preventing stopping"
)
ELSEWHERE = word_set(
    "like unlike than same versus vs compared instead rather besides apart beside behind near "
    "nearby next close opposite adjacent above below underneath between past by across towards "
    "upstream downstream feeding feeds supplying driving drives before after onto into left"
)
ANOTHER_ONE = word_set(
    "other others another spare standby backup twin sister neighbour wrong different "
    "swapped replaced replaces replacement removed"
)
ALL_RIGHT = word_set("fine ok okay good alright healthy normal forget ignore mind")
BLAMING = word_set("problem issue trouble it 1")
CORRECTING = word_set("sorry mean meant actually correction scratch wait oops nope rather")
ASKING = word_set("is are does do has have can any")
EVERY = DENYING | UNSURE | ANOTHER_TIME | OVER | NOT_SEEN | ELSEWHERE | ANOTHER_ONE | CORRECTING

HARMLESS = word_set(
    "a an the this that my our its it he she they we i s m re ve am is are has have got there here "
    "and but so while whilst because with on in at during of under "
    "now currently moment again still just keeps really very quite pretty badly bit lot little "
    "slight slightly bad big small heavy loud strong horrible terrible awful nasty odd strange "
    "funny weird unusual some constant steady new hey hi hello please help "
    "running runs working operating making makes showing shows giving getting sounds sounding "
    "feels smells hear hearing see seeing smell reads reading sitting "
    "rough dull noisy hot noise sound vibration rattle problem trouble fault "
    "mode shift line area machine unit number oil water air steam"
)
