"""The English words that make a statement less than a fact, and those that never do."""

from fragments.lookup.speech.words import word_set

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
THE_CULPRIT = word_set("problem issue trouble it 1")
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
