"""Changing a workspace's policy."""

from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from audit.chain.actions import Action
from audit.chain.recording import recording
from audit.people.actors import Actor, holders
from audit.people.models import Policy
from audit.people.roles import Role
from audit.refusals import Conflict, InvalidInput, quoted, suggestion

CHANGED = Action("policy.changed", _("The policy was changed"), official=True)

SETTINGS = {f.name: f for f in Policy._meta.fields if f.editable and not f.primary_key}
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def settings_of(policy: Policy) -> dict[str, int | bool]:
    return {name: getattr(policy, name) for name in SETTINGS}


def set_policy(actor: Actor, /, **settings: Any) -> dict[str, int | bool]:
    """Change some settings, and return them all. `Policy` declares their names and bounds."""
    wanted = {name: _read(name, value) for name, value in settings.items()}
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        policy = Policy.of(actor.workspace.pk)
        changed = {name: new for name, new in wanted.items() if new != getattr(policy, name)}
        reviewers = holders(actor.workspace.pk, Role.REVIEWER).count()
        if changed.get("quorum", 0) > max(reviewers, policy.quorum):
            raise Conflict(
                f"quorum cannot be {changed['quorum']} with {reviewers} reviewers; add them first."
            )
        if changed:
            for name, value in changed.items():
                setattr(policy, name, value)
            policy.save()
            record.event(CHANGED, policy=changed)
    return settings_of(policy)


def _read(name: str, value: Any) -> Any:
    if name not in SETTINGS:
        raise InvalidInput(f"{quoted(name)} is not a policy setting; {suggestion(name, SETTINGS)}")
    field, text = SETTINGS[name], str(value).strip().lower()
    is_switch = field.get_internal_type() == "BooleanField"
    try:
        return field.clean(_SWITCH.get(text, text) if is_switch else text, None)
    except ValidationError:
        bounds = [getattr(validator, "limit_value", "") for validator in field.validators]
        expected = "true or false" if is_switch else f"a number from {bounds[0]} to {bounds[1]}"
        raise InvalidInput(f"{name} is {quoted(value)}, but must be {expected}.") from None
