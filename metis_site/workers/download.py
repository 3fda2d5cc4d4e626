"""All that Metis holds about one person, for them to take away."""

from typing import Any

from audit.models import ApiKey, Participant
from audit.people.permissions import roles_of
from fragments.discovery import addressing
from fragments.interviewing import retention
from fragments.lifecycle import access
from fragments.models import ConsentWording, Evidence, Revision, Whisper
from metis_site.entry import badges
from metis_site.insight import topics
from metis_site.notifications.models import Delivery
from retrieval.models import Decision
from retrieval.scenarios.models import Scenario
from review.change_requests.models import ChangeRequest
from review.models import Contest, Vote

_ACCOUNT = ("uri", "display_name", "email", "language", "browser_language", "last_login")
_REVISION = [name for name in Revision.CONTENT if name != "supersedes"]
_SHARE = "recipient standing offered_at agreed_at closed_at language wording_digest"
_VOTE = "outcome summary note_to_objectors cast_at"
_REQUEST = "procedure proposal standing closing_note raised_at"


def held_about(person: Participant) -> dict[str, Any]:
    def rows(found: Any, names: str) -> list[dict[str, Any]]:
        return list(found.order_by("pk").values("workspace", *names.split()))

    theirs = {"pseudonym__participant": person}
    return {
        "account": {n: getattr(person, n) for n in _ACCOUNT},
        "memberships": [
            {**member, "roles": sorted(roles_of(person, member["workspace"]))}
            for member in rows(person.membership_set, "left_at reason")
        ],
        "pseudonyms": rows(person.pseudonym_set, "uri"),
        "fragments": [
            {
                "workspace": fragment.workspace_id,
                "id": fragment.ref,
                "state": fragment.state,
                "consent": fragment.consent.status,
                "granted_at": fragment.consent.granted_at,
                "attribution": fragment.consent.attribution,
                "consent_language": fragment.consent.language,
                "consent_wording": fragment.consent.wording,
                "colleagues_may_read": [
                    {**given, "wording": ConsentWording.text_with(given["wording_digest"])}
                    for given in rows(
                        fragment.colleague_consents,
                        "revision__number by_name granted_at language wording_digest",
                    )
                ],
                "shares": [
                    {**given, "wording": ConsentWording.text_with(given["wording_digest"])}
                    for given in rows(fragment.shares, _SHARE)
                ],
                "closing_note": fragment.closing_note,
                "times_served": fragment.servings.count(),
                "revisions": list(
                    fragment.revisions.order_by("number").values("number", *_REVISION)
                ),
                "evidence": rows(
                    Evidence.objects.filter(fragment=fragment),
                    "strength recurrence supporting_cases counterexamples linked_outcome",
                ),
                "outcomes": rows(fragment.reports, "effect note reported_at"),
                "change_requests": rows(fragment.change_requests, _REQUEST),
                "model_drafts": rows(fragment.drafts, "model summary category conditions"),
                "reviews": rows(Vote.objects.filter(review__fragment=fragment), _VOTE),
            }
            for fragment in access.contributed_by(person).order_by("pk")
        ],
        "whispers": rows(
            Whisper.objects.filter(**theirs),
            "state wording observation__title observation__work_as_imagined observation__context "
            "asked_at closed_at response consented remark relayed_by__uri",
        ),
        "interviews": retention.held_about(person),
        **addressing.held_about(person),
        **topics.held_about(person),
        "contests": rows(
            Contest.objects.filter(**theirs),
            "action rationale proposed_correction raised_at relayed_by__uri review__outcome",
        ),
        "votes": rows(Vote.objects.filter(reviewer=person), _VOTE),
        "decisions": rows(
            Decision.objects.filter(decided_by=person), "outcome action rationale decided_at"
        ),
        "change_requests": rows(ChangeRequest.objects.filter(raised_by=person), _REQUEST),
        "scenarios": rows(Scenario.objects.filter(saved_by=person), "name context saved_at"),
        "keys": rows(
            ApiKey.objects.filter(participant=person), "key_id label created_at revoked_at"
        ),
        **badges.held_about(person),
        "mail": rows(
            Delivery.objects.filter(recipient=person), "kind subject old_address created_at sent_at"
        ),
    }
