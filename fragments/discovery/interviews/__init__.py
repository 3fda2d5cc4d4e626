"""Interviews: guided ones, transcripts, and the drafts that their worker confirms."""

from fragments.discovery.interviews.access import list_interviews, show
from fragments.discovery.interviews.closing import discard
from fragments.discovery.interviews.drafts import confirm_draft, dismiss_draft, list_drafts
from fragments.discovery.interviews.guided import answer, finish, start
from fragments.discovery.interviews.transcripts import bring_in, list_turns, mark_passage

__all__ = [
    "answer",
    "bring_in",
    "confirm_draft",
    "discard",
    "dismiss_draft",
    "finish",
    "list_drafts",
    "list_interviews",
    "list_turns",
    "mark_passage",
    "show",
    "start",
]
