"""Steps for who may come in: keys, roles, invitations, tablets, and where notices go."""

from collections.abc import Iterator

from django.contrib.auth.hashers import make_password

from audit import events as audit
from audit.chain.recording import Recording
from audit.models import ApiKey, Invitation, Membership, TokenSubject
from audit.people import details, invitations, keys, members, subjects
from audit.people.permissions import roles_of
from metis_site import events as site
from metis_site.entry import tablets
from metis_site.entry.models import Badge, Tablet
from metis_site.loading.ingest import sources
from metis_site.loading.ingest.models import IngestSource
from metis_site.notifications import webhooks
from metis_site.notifications.models import Webhook
from metis_site.ops.backup.again.job import REASON, Job, Said, applies
from metis_site.ops.backup.old_ledger import Lost


@applies(audit.KEY_REVOKED)
def revoke_key(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    for key in lost.rows(ApiKey).filter(revoked_at=None):
        keys.revoke_key(job.actor, key_id=key.key_id)
        yield Said(f"Revoked the key {key.key_id}.")


@applies(audit.MEMBER_ROLES_SET)
def take_roles_away(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    if not (membership := _membership(job, lost)):
        return
    uri, wanted = membership.participant.uri, set(lost.facts["roles"])
    held = roles_of(membership.participant, job.workspace_id)
    if taken := held - wanted:
        members.set_member(job.actor, uri=uri, roles=sorted(held & wanted), reason=REASON)
        yield Said(f"Took from {uri} the roles: {', '.join(sorted(taken))}.")
    if given := wanted - held:
        yield Said(to_do=f"Give {uri} these roles again, if still due: {', '.join(sorted(given))}.")


@applies(audit.MEMBER_DETAILS_CHANGED)
def clear_old_address(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    """Whoever reads the old address could set the password by mail."""
    if not (membership := _membership(job, lost)):
        return
    person, changed = membership.participant, lost.facts["changed"]
    what = " and ".join("address" if name == "email" else "name" for name in changed)
    to_do = f"Set the {what} of {person.uri} again, with `metis member add`."
    if "email" in changed and person.email:
        details.change(person, {"email": ""}, job.actor)
        yield Said(f"Cleared the old address of {person.uri}, who now gets no mail.", to_do)
    else:
        yield Said(to_do=to_do)


@applies(audit.MEMBER_INVITATION_CANCELLED, audit.MEMBER_INVITATION_USED)
def cancel_invitation(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    for invitation in lost.rows(Invitation).filter(used_at=None, cancelled_at=None):
        invitations.cancel_unused(record, invitation.participant)
        yield Said(f"Cancelled the invitation {invitation.ref}.")


@applies(audit.MEMBER_INVITATION_USED)
def end_replaced_password(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    if not (invitation := lost.rows(Invitation).first()):
        yield Said(
            to_do=f"Someone set a password with {lost.facts['invitation']}, and the ledger does "
            "not say who. Any earlier password of theirs works again; invite them again."
        )
        return
    person = invitation.participant
    to_do = f"Invite {person.uri} again, with `metis member invite`."
    if person.has_usable_password():
        details.replace_password(person, make_password(None), admin_may_know=False)
        yield Said(f"Ended the password that {person.uri} had replaced.", to_do)
    else:
        yield Said(to_do=to_do)


@applies(audit.SUBJECT_UNMAPPED)
def unmap_subject(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    for mapping in lost.rows(TokenSubject).filter(ended_at=None):
        subjects.unmap_subject(job.actor, subject=mapping.subject)
        yield Said(f"Unmapped a token's subject from {mapping.participant.uri}.")


@applies(site.POLICY_TABLET_REVOKED, site.POLICY_TABLET_ENROLLED)
def revoke_tablet(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    """An enrolment used its code up, and the restored row would take that code once more."""
    was_enrolled = lost.action == site.POLICY_TABLET_ENROLLED.name
    for tablet in lost.rows(Tablet).filter(revoked_at=None):
        tablets.revoke_tablet(job.actor, tablet_id=tablet.ref)
        to_do = f"Add the tablet {tablet.name} again." if was_enrolled else None
        yield Said(f"Revoked the tablet {tablet.ref}.", to_do)


@applies(site.MEMBER_BADGE_FREED)
def name_freed_badge(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    if Badge.objects.filter(workspace=job.workspace_id).exists():
        yield Said(
            to_do="A badge number was freed, and the ledger does not say which. Its old PIN works "
            "again; ask the admins which it was, and free it."
        )


@applies(site.POLICY_WEBHOOK_REMOVED)
def remove_webhook(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    for hook in lost.rows(Webhook).filter(removed_at=None):
        webhooks.remove_webhook(job.actor, webhook_id=hook.ref)
        yield Said(f"Removed the webhook {hook.ref}.")


@applies(site.SOURCE_REMOVED, site.SOURCE_SAVED)
def remove_source(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    """The old mapping of a changed source may take in what the new one filtered out."""
    for source in lost.rows(IngestSource):
        version, digest = lost.digests(IngestSource)[str(source.pk)]
        if digest != source.digest(version):
            sources.remove_source(job.actor, source=source.name)
            to_do = f"Define the record source {source.name} again." if digest else None
            yield Said(f"Removed the record source {source.name}.", to_do)


def _membership(job: Job, lost: Lost) -> Membership | None:
    return Membership.objects.filter(
        workspace=job.workspace_id, pk=lost.facts["membership"]
    ).first()
