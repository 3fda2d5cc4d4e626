"""Steps for second factors, and for the codes with which people enrol one."""

from collections.abc import Iterator

from allauth.mfa.models import Authenticator

from audit import events as audit
from audit.chain.recording import Recording
from audit.factors import checking
from audit.factors.models import EnrolmentCode
from metis_site.ops.backup.again.job import Job, Said, applies
from metis_site.ops.backup.old_ledger import Lost


@applies(audit.FACTOR_REMOVED, audit.FACTOR_RESET, audit.FACTOR_LOCKED)
def lock_factor(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    """Removing it would let the password in alone, although a new factor may have replaced it."""
    for factor in Authenticator.objects.filter(pk=lost.facts.get("factor")):
        if not checking.is_locked(factor):
            factor.data["failures"] = checking.TRIES_IN_ALL
            factor.save(update_fields=["data"])
            uri = factor.user.uri
            yield Said(f"Locked the second factor of {uri}.", f"Run `metis factor reset {uri}`.")


@applies(audit.FACTOR_ADDED, audit.FACTOR_INVITED, audit.FACTOR_RESET)
def end_enrolment_codes(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    """Each of these ends a code, and the entry's facts do not say whose."""
    for code in EnrolmentCode.objects.select_related("participant"):
        uri = code.participant.uri
        code.delete()
        to_do = f"Run `metis factor invite {uri}`, if they still need a second factor."
        yield Said(f"Ended the enrolment code of {uri}.", to_do)


@applies(audit.FACTOR_ADDED)
def name_lost_factor(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    yield Said(
        to_do="A second factor that was added is lost, so its owner may sign in without one. "
        "Have them add it again; `metis factor list` shows who has one."
    )
