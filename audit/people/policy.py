"""Changing a workspace's policy."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError

from audit import events
from audit.chain.recording import Recording, recording
from audit.doors.arguments import LIST_LIMIT
from audit.people.actors import Actor
from audit.people.models import Policy
from audit.people.permissions import holders
from audit.people.roles import Role
from audit.refusals import Conflict, InvalidInput, quoted, suggestion

SETTINGS = {f.name: f for f in Policy._meta.fields if f.editable and not f.primary_key}
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

# For each setting that lists names, the app that knows those names adds the check of one name.
# It returns the name as it is stored, or raises a ValueError with the rest of a sentence.
NAME_CHECKS: dict[str, Callable[[str], str]] = {}

# Switches that an admin turns on, but only asks to turn off. The app that a switch protects adds
# the function that asks. It returns a sentence on what is still waited for, or else empty text.
SAFEGUARDS: dict[str, Callable[[Actor], str]] = {}


class Settings(dict[str, int | bool | str | list[str]]):
    note = ""  # on any change that was asked for and is not yet in force


def settings_of(policy: Policy) -> Settings:
    return Settings((name, getattr(policy, name)) for name in SETTINGS)


def set_policy(actor: Actor, /, **settings: Any) -> Settings:
    """Change some settings, and return them all. `Policy` declares their names and bounds."""
    wanted = {name: _read(name, value) for name, value in settings.items()}
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        policy = Policy.of(actor.workspace.pk)
        changed = {name: new for name, new in wanted.items() if new != getattr(policy, name)}
        reviewers = holders(actor.workspace.pk, Role.REVIEWER).count()
        if changed.get("quorum", 0) > max(reviewers, policy.quorum):
            raise Conflict(
                f"cannot be {changed['quorum']} with {reviewers} reviewers; add them first.",
                field="quorum",
            )
        lifted = [name for name in SAFEGUARDS if changed.get(name) is False]
        if at_once := {name: new for name, new in changed.items() if name not in lifted}:
            apply_settings(record, at_once)
        notes = [SAFEGUARDS[name](actor) for name in lifted]
        result = settings_of(Policy.of(actor.workspace.pk))
    result.note = " ".join(filter(None, notes))
    return result


def apply_settings(record: Recording, changed: dict[str, Any]) -> None:
    policy = Policy.of(record.workspace_id)
    vars(policy).update(changed)
    policy.save()
    record.event(events.POLICY_CHANGED, policy=changed)


def _read(name: str, value: Any) -> Any:
    if name not in SETTINGS:
        raise InvalidInput(f"{quoted(name)} is not a policy setting; {suggestion(name, SETTINGS)}")
    if name in NAME_CHECKS:
        return _names(name, value)
    field, text = SETTINGS[name], str(value).strip().lower()
    is_switch = field.get_internal_type() == "BooleanField"
    try:
        return field.clean(_SWITCH.get(text, text) if is_switch else text, None)
    except ValidationError:
        if is_switch or field.choices:
            expected = " or ".join(dict(field.flatchoices) or ("true", "false"))
        else:
            least, most = (getattr(one, "limit_value", "") for one in field.validators[:2])
            expected = f"a number from {least} to {most}"
        raise InvalidInput(f"is {quoted(value)}, but must be {expected}.", field=name) from None


def _names(setting: str, value: Any) -> list[str]:
    """From a list, or from text with commas between the names. A JSON list reads the same."""
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value or "")
    names = [name for part in text.split(",") if (name := part.strip("[]\"' \t\n"))]
    if len(names) > LIST_LIMIT:
        raise InvalidInput(f"has too many entries; the limit is {LIST_LIMIT}.", field=setting)
    try:
        return sorted(set(map(NAME_CHECKS[setting], names)))
    except ValueError as error:
        raise InvalidInput(str(error), field=setting) from None
