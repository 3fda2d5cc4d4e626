"""Everything that this app may put on the chain. The names are stored, so they never change."""

from django.utils.translation import gettext_lazy as _

from audit.events import Action

ASSET_SAVED = Action("asset.saved", _("The asset register was changed"), official=True)
ASSET_REMOVED = Action("asset.removed", _("An asset was removed"), official=True)

EVIDENCE_RECORDED = Action(
    "evidence.recorded", _("A fragment's evidence was recorded"), official=True
)
EVIDENCE_PROCEDURES_LINKED = Action(
    "evidence.procedures_linked", _("A fragment's procedures were set"), official=True
)
EVIDENCE_CASE_COUNTED = Action(
    "evidence.case_counted", _("A fragment was counted as a case"), official=True
)
EVIDENCE_CASE_DROPPED = Action(
    "evidence.case_dropped", _("A fragment stopped counting as a case"), official=True
)

FRAGMENT_PROPOSED = Action("fragment.proposed", _("An agent proposed a fragment"))
FRAGMENT_DRAFTED = Action("fragment.drafted", _("A model drafted notes for the reviewers"))
FRAGMENT_CONFIRMED = Action("fragment.confirmed", _("A worker confirmed their words, with consent"))
FRAGMENT_CREDITED = Action("fragment.credited", _("The contributor changed how reviewers see them"))
FRAGMENT_OPENED_TO_COLLEAGUES = Action(
    "fragment.opened_to_colleagues", _("The contributor agreed that colleagues read their words")
)
FRAGMENT_CLOSED_TO_COLLEAGUES = Action(
    "fragment.closed_to_colleagues", _("The contributor stopped colleagues reading their words")
)

INTERVIEW_STARTED = Action("interview.started", _("An interview was begun, or brought in"))
INTERVIEW_ANSWERED = Action("interview.answered", _("An answer in an interview was saved"))
INTERVIEW_SUGGESTED = Action("interview.suggested", _("A model suggested passages"))
INTERVIEW_DRAFTED = Action("interview.drafted", _("A draft went to its worker"))
INTERVIEW_DRAFT_ERASED = Action("interview.draft_erased", _("A draft was erased"))
INTERVIEW_ERASED = Action("interview.erased", _("An interview was erased"))
INTERVIEW_LAPSED = Action("interview.lapsed", _("An interview lapsed, and its words were erased"))

MEMORY_SAVED = Action("memory.saved", _("A procedure, fact or past case was saved"), official=True)
MEMORY_REMOVED = Action(
    "memory.removed", _("A procedure, fact or past case was removed"), official=True
)

OBSERVATION_SUBMITTED = Action("observation.submitted", _("An observation was submitted"))
OBSERVATION_DEFERRED = Action(
    "observation.deferred", _("An observation was deferred, and not kept")
)

PATTERN_FOUND = Action("pattern.found", _("A pattern was found in a log"))
PATTERN_ERASED = Action("pattern.erased", _("A pattern was erased"))

QUESTION_ASKED = Action("question.asked", _("A question was put to the crew"))
QUESTION_ANSWERED = Action("question.answered", _("A worker answered a question to the crew"))
QUESTION_SATISFIED = Action("question.satisfied", _("A question closed with enough answers"))
QUESTION_LAPSED = Action("question.lapsed", _("A question to the crew lapsed"))
QUESTION_CLOSED = Action("question.closed", _("A question to the crew was closed early"))
QUESTION_ERASED = Action("question.erased", _("A question's words were erased"))
QUESTION_PLACES_CHOSEN = Action(
    "question.places_chosen", _("A worker chose what to be asked about")
)

REVIEW_CHANGE_PROPOSED = Action(
    "review.change_proposed", _("A change waits for the quorum"), official=True
)
REVIEW_CHANGE_APPROVED = Action(
    "review.change_approved", _("A reviewer approved a change"), official=True
)
REVIEW_CHANGE_ENDED = Action("review.change_ended", _("A change stopped waiting"), official=True)
REVIEW_CHANGE_APPROVAL_VOIDED = Action(
    "review.change_approval_voided", _("An approval of a change was voided")
)

VOCABULARY_VALUE_DISMISSED = Action(
    "vocabulary.value_dismissed", _("An unrecognised value was dismissed"), official=True
)
VOCABULARY_CLOSED = Action("vocabulary.closed", _("A field's vocabulary was closed"), official=True)
VOCABULARY_REOPENED = Action(
    "vocabulary.reopened", _("A field's vocabulary was reopened"), official=True
)
VOCABULARY_SAVED = Action("vocabulary.saved", _("The vocabulary was changed"), official=True)
VOCABULARY_REMOVED = Action(
    "vocabulary.removed", _("A term was removed from the vocabulary"), official=True
)

WHISPER_ANSWERED = Action("whisper.answered", _("A worker answered, and nothing was kept"))
WHISPER_QUEUED = Action("whisper.queued", _("A whisper waits for room in the worker's budget"))
WHISPER_ASKED = Action("whisper.asked", _("A whisper was prepared"))
WHISPER_LAPSED = Action("whisper.lapsed", _("A whisper lapsed, and its words were erased"))
WHISPER_CANCELLED = Action("whisper.cancelled", _("A whisper was no longer needed"))
