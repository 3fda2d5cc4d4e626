"""Steps for who may come in: keys, roles, invitations, second factors, tablets and webhooks."""

from allauth.mfa.models import Authenticator
from django.contrib.auth.hashers import make_password

from audit import events as audit
from audit.chain.recording import Recording
from audit.models import ApiKey, Invitation, Membership, TokenSubject
from audit.people import details, invitations, keys, members, second_factors, subjects
from audit.people.models import EnrolmentCode
from audit.people.permissions import roles_of
from metis_site import events as site
from metis_site.entry import tablets
from metis_site.entry.models import Badge, Tablet
from metis_site.loading.ingest import sources
from metis_site.loading.ingest.models import IngestSource
from metis_site.notifications import webhooks
from metis_site.notifications.models import Webhook
from metis_site.ops.backup.old_ledger import LostEntry
from metis_site.ops.backup.replay.steps import REASON, Replay, Results, StepResult, replays


@replays(audit.KEY_REVOKED)
def revoke_key(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    for key in lost.rows(ApiKey).filter(revoked_at=None):
        keys.revoke_key(replay.actor, key_id=key.key_id)
        yield StepResult(f"Revoked the key {key.key_id}.")


@replays(audit.MEMBER_ROLES_SET)
def take_roles_away(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    if not (membership := _membership(replay, lost)):
        return
    uri, wanted = membership.participant.uri, set(lost.facts["roles"])
    held = roles_of(membership.participant, replay.workspace_id)
    if taken := held - wanted:
        members.set_member(replay.actor, uri=uri, roles=sorted(held & wanted), reason=REASON)
        yield StepResult(f"Took from {uri} the roles: {', '.join(sorted(taken))}.")
    if given := wanted - held:
        yield StepResult(
            to_do=f"Give {uri} these roles again, if still due: {', '.join(sorted(given))}."
        )


@replays(audit.MEMBER_DETAILS_CHANGED)
def clear_old_address(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """Whoever reads the old address could set the password by mail."""
    if not (membership := _membership(replay, lost)):
        return
    person, changed = membership.participant, lost.facts["changed"]
    what = " and ".join("address" if name == "email" else "name" for name in changed)
    to_do = f"Set the {what} of {person.uri} again, with `metis member add`."
    if "email" in changed and person.email:
        details.change(person, {"email": ""}, replay.actor)
        yield StepResult(f"Cleared the old address of {person.uri}, who now gets no mail.", to_do)
    else:
        yield StepResult(to_do=to_do)


@replays(audit.MEMBER_INVITATION_CANCELLED, audit.MEMBER_INVITATION_USED)
def cancel_invitation(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    for invitation in lost.rows(Invitation).filter(used_at=None, cancelled_at=None):
        invitations.cancel_unused(record, invitation.participant)
        yield StepResult(f"Cancelled the invitation {invitation.ref}.")


@replays(audit.MEMBER_INVITATION_USED)
def end_replaced_password(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    if not (invitation := lost.rows(Invitation).first()):
        yield StepResult(
            to_do=f"Someone set a password with {lost.facts['invitation']}, and the ledger does "
            "not say who. Any earlier password of theirs works again; invite them again."
        )
        return
    person = invitation.participant
    to_do = f"Invite {person.uri} again, with `metis member invite`."
    if person.has_usable_password():
        details.replace_password(person, make_password(None), admin_may_know=False)
        yield StepResult(f"Ended the password that {person.uri} had replaced.", to_do)
    else:
        yield StepResult(to_do=to_do)


@replays(audit.SUBJECT_UNMAPPED)
def unmap_subject(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    for mapping in lost.rows(TokenSubject).filter(ended_at=None):
        subjects.unmap_subject(replay.actor, subject=mapping.subject)
        yield StepResult(f"Unmapped a token's subject from {mapping.participant.uri}.")


@replays(site.POLICY_TABLET_REVOKED, site.POLICY_TABLET_ENROLLED)
def revoke_tablet(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """An enrolment used its code up, and the restored row would take that code once more."""
    was_enrolled = lost.action == site.POLICY_TABLET_ENROLLED.name
    for tablet in lost.rows(Tablet).filter(revoked_at=None):
        tablets.revoke_tablet(replay.actor, tablet_id=tablet.ref)
        to_do = f"Add the tablet {tablet.name} again." if was_enrolled else None
        yield StepResult(f"Revoked the tablet {tablet.ref}.", to_do)


@replays(site.MEMBER_BADGE_FREED)
def name_freed_badge(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    if Badge.objects.filter(workspace=replay.workspace_id).exists():
        yield StepResult(
            to_do="A badge number was freed, and the ledger does not say which. Its old PIN works "
            "again; ask the admins which it was, and free it."
        )


@replays(site.POLICY_WEBHOOK_REMOVED)
def remove_webhook(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    for hook in lost.rows(Webhook).filter(removed_at=None):
        webhooks.remove_webhook(replay.actor, webhook_id=hook.ref)
        yield StepResult(f"Removed the webhook {hook.ref}.")


@replays(site.SOURCE_REMOVED, site.SOURCE_SAVED)
def remove_source(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """The old mapping of a changed source may take in what the new one filtered out."""
    for source in lost.changed_rows(IngestSource):
        sources.remove_source(replay.actor, source=source.name)
        was_saved = lost.action == site.SOURCE_SAVED.name
        to_do = f"Define the record source {source.name} again." if was_saved else None
        yield StepResult(f"Removed the record source {source.name}.", to_do)


@replays(audit.FACTOR_REMOVED, audit.FACTOR_RESET, audit.FACTOR_LOCKED)
def lock_factor(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """Removing it would let the password in alone, although a new factor may have replaced it."""
    for factor in Authenticator.objects.filter(pk=lost.facts.get("factor")):
        if not second_factors.is_locked(factor):
            factor.data["failures"] = second_factors.TRIES_IN_ALL
            factor.save(update_fields=["data"])
            uri = factor.user.uri
            yield StepResult(
                f"Locked the second factor of {uri}.", f"Run `metis factor reset {uri}`."
            )


@replays(audit.FACTOR_ADDED, audit.FACTOR_INVITED, audit.FACTOR_RESET)
def end_enrolment_codes(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """Each of these ends a code, and the entry's facts do not say whose."""
    for code in EnrolmentCode.objects.select_related("participant"):
        uri = code.participant.uri
        code.delete()
        to_do = f"Run `metis factor invite {uri}`, if they still need a second factor."
        yield StepResult(f"Ended the enrolment code of {uri}.", to_do)


@replays(audit.FACTOR_ADDED)
def name_lost_factor(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    yield StepResult(
        to_do="A second factor that was added is lost, so its owner may sign in without one. "
        "Have them add it again; `metis factor list` shows who has one."
    )


def _membership(replay: Replay, lost: LostEntry) -> Membership | None:
    return Membership.objects.filter(
        workspace=replay.workspace_id, pk=lost.facts["membership"]
    ).first()
