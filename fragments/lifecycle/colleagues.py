"""Letting colleagues read one's words on a machine's page, and taking that back."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from audit.chain import integrity
from audit.chain.models import key_of
from audit.chain.recording import recording
from audit.doors.arguments import Account, Id
from audit.doors.language import for_the_reader as _
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.refusals import Conflict
from fragments import events, storing
from fragments.lifecycle import access
from fragments.models import ColleagueConsent, Fragment

# By a fragment's primary key and the words that were agreed to.
Consents = dict[tuple[int, str], ColleagueConsent]


class Readership(Result):
    fragment_id: str
    colleagues_may_read: bool
    by_name: bool


@verb
def let_colleagues_read(
    actor: Actor,
    /,
    *,
    fragment_id: Id,
    words: Annotated[
        list[Account],
        Field(min_length=1, max_length=2, description="Each wording that the contributor read."),
    ],
    by_name: Annotated[bool, Field(description="Show the contributor's name with them.")] = False,
) -> Readership:
    """Agree that workers here read these words while they are in use. Only the contributor can."""
    with recording(actor) as record:
        fragment = access.find_own(actor, fragment_id)
        if fragment.is_final:
            raise Conflict(_("This is out of use for good, so colleagues cannot read it."))
        wordings = {revision.account: revision for revision in fragment.wordings}
        if not wordings.keys() >= set(words):
            raise Conflict(_("The words have changed. Read them again, and then choose."))
        standing = in_force([fragment])
        for account in dict.fromkeys(words):
            earlier = standing.get((fragment.pk, account))
            if earlier and earlier.by_name == by_name:
                continue
            fragment.colleague_consents.filter(revision__account=account).delete()
            ColleagueConsent.objects.create(
                workspace=actor.workspace,
                fragment=fragment,
                revision=wordings[account],
                by_name=by_name,
                granted_at=record.now,
                **storing.wording_for_colleagues(),
            )
        if not by_name:  # a name left on another wording would give this one away
            for named in fragment.colleague_consents.filter(by_name=True):
                named.by_name = False
                named.save()
        if record.changes:
            sender = fragment.consent.pseudonym.uri
            record.event(events.FRAGMENT_OPENED_TO_COLLEAGUES, fragment.ref, sender=sender)
    return Readership(fragment_id=fragment.ref, colleagues_may_read=True, by_name=by_name)


@verb
def stop_colleagues_reading(actor: Actor, /, *, fragment_id: Id) -> Readership:
    """Take that consent back at once, for every wording. It needs no role, and agents go on."""
    with recording(actor) as record:
        fragment = access.find_own(actor, fragment_id)
        if fragment.colleague_consents.all().delete()[0]:
            sender = fragment.consent.pseudonym.uri
            record.event(events.FRAGMENT_CLOSED_TO_COLLEAGUES, fragment.ref, sender=sender)
    return Readership(fragment_id=fragment.ref, colleagues_may_read=False, by_name=False)


def in_force(fragments: Iterable[Fragment]) -> Consents:
    """The consents that the chain vouches for. They are never cached."""
    stored = ColleagueConsent.objects.filter(fragment__in=list(fragments), out_of_band=False)
    consents = list(stored.select_related("revision"))
    altered = integrity.altered(row for one in consents for row in (one, one.revision))
    return {
        (one.fragment_id, one.revision.account): one
        for one in consents
        if one.revision.account and altered.isdisjoint([key_of(one), key_of(one.revision)])
    }
