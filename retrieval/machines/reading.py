"""A machine's page: what the gate lets by, in the words that contributors let colleagues read."""

from dataclasses import dataclass

from audit.inputs.verbs import verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import NotFound, quoted
from fragments.conditions.validation import Value
from fragments.conditions.values import normalise
from fragments.lifecycle import colleagues
from fragments.models import Asset, Consent, Fragment
from retrieval.machines import gating


@dataclass(frozen=True)
class Readable:
    fragment: Fragment
    words: str
    credit: str  # the contributor's name, if they chose to show it


@dataclass(frozen=True)
class MachinePage:
    found: gating.AtAMachine
    readable: list[Readable]
    unreadable: list[Fragment]  # in use here, but their words are for agents only


@verb
def read_machine(actor: Actor, /, *, equipment_id: Value) -> MachinePage:
    """A machine's procedures and guidance, the same for every worker. Nothing is recorded."""
    actor.require(Role.WORKER)
    machine = Asset.objects.filter(workspace=actor.workspace, key=normalise(equipment_id)).first()
    if machine is None:
        raise NotFound(f"The asset register has no {quoted(equipment_id)}; check the id.")
    found = gating.look_up(machine)
    consents = colleagues.in_force(found.guidance)
    named = [one.fragment_id for one in consents.values() if one.by_name]
    credited = Consent.objects.filter(fragment__in=named).select_related("pseudonym__participant")
    workers = {one.fragment_id: one.worker for one in credited}
    readable, unreadable = [], []
    for fragment in found.guidance:
        consent = consents.get((fragment.pk, fragment.current.account))
        if consent or fragment.endogenous:  # an agent's words need nobody's consent
            worker = workers.get(fragment.pk) if consent and consent.by_name else None
            credit = worker.name_in(fragment.workspace_id) if worker else ""
            readable.append(Readable(fragment, fragment.current.account, credit))
        else:
            unreadable.append(fragment)
    return MachinePage(found, readable, unreadable)
