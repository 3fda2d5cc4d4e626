"""A proposal: what the first approval puts on the table, and what later ones may amend."""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, NamedTuple

from django.utils.translation import gettext as _
from pydantic import BeforeValidator, Field, WithJsonSchema

from audit.chain.descriptions import Difference, changed_words
from audit.chain.recording import Recording
from audit.doors.arguments import LIST_LIMIT, Name
from audit.doors.plain_words import as_labels
from audit.models import Participant, Policy
from audit.refusals import Conflict, InvalidInput
from fragments import storing
from fragments.conditions.matching import Conditions
from fragments.conditions.sentences import sentences
from fragments.lifecycle import whispers
from fragments.lifecycle.confidence import Strength
from fragments.models import Fragment, Revision
from fragments.models.capture import Purpose
from fragments.models.fragment import UseConstraint
from fragments.states import Layer
from fragments.taxonomy import NEVER_CONTROLLED, Category
from review.approval import tally
from review.models import APPROVALS, Review, VoidReason, Vote
from review.sharing import limits

Content = dict[str, Any]


def _text_as(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def _text_or(schema: dict[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [{"type": "string"}, schema]})


_Constraint = Annotated[
    UseConstraint,
    BeforeValidator(lambda v: {"needs_human_check": False} | v if isinstance(v, dict) else v),
    _text_as("text"),
    _text_or(UseConstraint.model_json_schema() | {"required": ["text"]}),
]
Constraints = Annotated[list[_Constraint], Field(max_length=LIST_LIMIT)]
ChangeControl = Annotated[
    dict[Name, Name],
    Field(max_length=LIST_LIMIT),
    _text_as("reference"),
    _text_or({"type": "object", "additionalProperties": {"type": "string"}}),
]


def starting_point(fragment: Fragment, review: Review | None) -> Content:
    """What an approval leaves out stays as this has it."""
    if review and review.proposal:
        return review.proposal.content
    # A date and a change-control reference belong to the approval that gave them.
    content = fragment.current.content | {"review_date": None, "change_control": {}}
    content |= {"account": fragment.agreed.account, "title": fragment.agreed.title}
    if content["account"] == fragment.current.account:
        content["title"] = fragment.current.title
    if fragment.promoted_at:
        content["supersedes"] = None
    return content


def version_in_use(fragment: Fragment) -> Content:
    """The terms that agents get now, as a proposal to go on with them."""
    if not fragment.in_use:
        raise InvalidInput(
            f"is only for a fragment in use, and {fragment.ref} is not.", field="keep"
        )
    content = fragment.current.content | {"supersedes": None}
    if content["review_date"] and fragment.renewal_due:
        content["review_date"] = None  # or it would be due again at once
    return content


def amends_what_is_in_use(review: Review) -> bool:
    fragment = review.fragment
    if not (fragment.in_use and review.proposal):
        return False
    return bool(differences(version_in_use(fragment), review.proposal.content))


def amended(base: Content, changes: Mapping[str, Any], unset: Iterable[str]) -> Content:
    given = {name: value for name, value in changes.items() if value is not None}
    content = base | dict.fromkeys(unset) | given
    was_drafted = base["title"] == _drafted_title(base)
    if was_drafted and content["title"] == base["title"]:
        content["title"] = _drafted_title(content)  # so that it never names old conditions
    return content


def differences(before: Content, after: Content) -> list[str]:
    """The names of what differs. The order of the constraints is no difference."""

    def comparable(name: str, value: Any) -> Any:
        return sorted(value, key=lambda c: c["text"]) if name == "use_constraints" else value

    return [n for n in before if comparable(n, before[n]) != comparable(n, after[n])]


def put_forward(record: Recording, review: Review, content: Content) -> None:
    """Make this the proposal. Approvals of any other are void."""
    fragment = review.fragment
    tally.void(record, review, VoidReason.AMENDED)
    is_new_wording = content["account"] != review.on_the_table.account
    if is_new_wording:
        whispers.cancel_open(record, fragment)
    review.proposal = storing.add_revision(record, fragment, content)
    review.version += 1
    review.save()
    if is_new_wording and content["account"] != fragment.agreed.account and fragment.given_consent:
        whispers.go_back_to_worker(record, fragment, Purpose.REWORDING, content["account"])


def check(fragment: Fragment, content: Content, now: datetime) -> None:
    """Refuse a proposal that could not be promoted."""
    conditions = Conditions.of(content["conditions"])
    if not conditions.tests:
        raise InvalidInput(
            f"of {fragment.ref} are empty, so it would apply everywhere; give at least "
            "one, beside any dates and exclusions.",
            field="conditions",
        )
    if conditions.faults:  # an earlier release stored them, since new ones are validated
        raise InvalidInput(f"of {fragment.ref} have {conditions.faults[0]}", field="conditions")
    if conditions.valid_until and conditions.valid_until <= now:
        raise InvalidInput(
            f"of {fragment.ref} have a valid_until that has passed.", field="conditions"
        )
    if storing.repeats_revision(content["title"], content["account"]):
        raise InvalidInput(
            "repeats the account, and any agent can list titles; reword it.", field="title"
        )
    if content["layer"] == Layer.CONTROLLED:
        _check_controlled(content, conditions)
    if content["supersedes"] == fragment:
        raise InvalidInput(
            f"names {fragment.ref} itself; name its predecessor.", field="supersedes"
        )
    _check_change_control(fragment, content)
    latest = _latest_review_date(fragment, content, now).date()
    if content["review_date"] and not now.date() < content["review_date"] <= latest:
        raise InvalidInput(f"must be after today, and no later than {latest}.", field="review_date")
    _check_standing(fragment)
    limits.check(fragment, content)


def review_due(fragment: Fragment, content: Content, now: datetime) -> datetime:
    latest = _latest_review_date(fragment, content, now)
    chosen: date | None = content["review_date"]
    return min(latest, datetime.combine(chosen, time.min, UTC)) if chosen else latest


def _latest_review_date(fragment: Fragment, content: Content, now: datetime) -> datetime:
    policy = Policy.of(fragment.workspace_id)
    controlled = content["layer"] == Layer.CONTROLLED
    span = timedelta(policy.controlled_review_days if controlled else policy.advisory_review_days)
    if Conditions.of(content["conditions"]).is_for_high_risk:
        span = span * policy.high_risk_review_percent / 100
    return now + span


def _check_controlled(content: Content, conditions: Conditions) -> None:
    if content["category"] in NEVER_CONTROLLED:
        raise InvalidInput(f"{content['category']} is never Controlled; approve it as Advisory.")
    if not content["change_control"]:
        raise InvalidInput("is missing; Controlled needs its reference.", field="change_control")
    for name, values in conditions.tests.items():
        if len(values) > 1:
            raise InvalidInput(
                f"give several values for {name}; Controlled takes one.", field="conditions"
            )


def _check_change_control(fragment: Fragment, content: Content) -> None:
    """Whatever takes the place of a Controlled instruction needs a reference, even once held."""
    for replaced in (fragment, content["supersedes"]):
        if replaced is None or replaced.is_final or content["change_control"]:
            continue
        if replaced.current.layer == Layer.CONTROLLED:
            raise InvalidInput(
                f"is missing; {replaced.ref} was approved as Controlled, so "
                "replacing it needs a reference.",
                field="change_control",
            )


def _check_standing(fragment: Fragment) -> None:
    if fragment.was_changed_out_of_band:
        raise Conflict(f"{fragment.ref} was changed outside Metis; retire it and capture it again.")
    if not fragment.endogenous:
        if not fragment.given_consent or fragment.consent.status != "granted":
            raise Conflict(f"{fragment.ref} no longer has its worker's consent; re-elicit to ask.")
        return
    evidence = fragment.evidence
    if evidence.times_seen < 3 or evidence.strength not in (Strength.MODERATE, Strength.STRONG):
        raise Conflict(
            f"{fragment.ref} came from an agent, so it needs a recurrence of 3 and at least "
            f"moderate evidence, and has {evidence.times_seen} and {evidence.strength}."
        )


def _drafted_title(content: Content) -> str:
    return storing.drafted_title(Category(content["category"]), content["conditions"])


# What differs between two revisions, word by word, for a reviewer to read.


def compare_revisions(before: Revision, after: Revision) -> list[Difference]:
    """For pages, which have a plant's words for some of the API's names and values."""
    old, new = differences_in_words(before), differences_in_words(after)
    conditions = _("Conditions")
    old[conditions], new[conditions] = as_labels(old[conditions]), as_labels(new[conditions])
    labels = {
        _("Account"): _("Words"),
        _("A near miss goes to a person"): _("A close match goes to a person"),
    }
    return [
        Difference(
            labels.get(name, name), changed_words(old[name], new[name], by_line=name == conditions)
        )
        for name in old
        if old[name] != new[name]
    ]


def differences_in_words(revision: Revision) -> dict[str, str]:
    return {
        _("Title"): revision.title,
        _("Account"): revision.account,
        _("Category"): revision.get_category_display(),
        _("Layer"): revision.get_layer_display(),
        _("Conditions"): "\n".join(sorted(sentences(revision.conditions), reverse=True)),
        _("Use constraints"): "\n".join(map(str, revision.constraints)),
        _("Change control"): ", ".join(revision.change_control.values()),
        _("Review date"): str(revision.review_date or ""),
        _("A near miss goes to a person"): _("Yes") if revision.near_miss_escalates else _("No"),
        _("Supersedes"): revision.supersedes.ref if revision.supersedes else "",
    }


# What a proposal has become since someone approved an earlier one.


class Voided(NamedTuple):
    vote: Vote
    is_own: bool
    since: list[Difference]


def last_voided(review: Review, reader: Participant) -> Voided | None:
    """The reader's own voided approval, or else the latest of another proposal than today's."""
    if review.closed_at:
        return None
    approvals = list(
        review.votes.filter(outcome__in=APPROVALS).select_related("revision").order_by("-pk")
    )
    own = [vote for vote in approvals if vote.reviewer_id == reader.pk]
    for vote in own[:1] or [v for v in approvals if v.revision_id != review.proposal_id][:1]:
        if vote.voided_at:
            return Voided(vote, bool(own), compare_revisions(vote.revision, review.on_the_table))
    return None
