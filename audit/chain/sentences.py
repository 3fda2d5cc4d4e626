"""A chain entry as one sentence: who did what, and to which ids.

Only someone who acted officially is named. A pseudonym is never looked up.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from django.db.models import Q
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from audit.chain import descriptions
from audit.chain.models import Entry
from audit.chain.phrases import CODED, PHRASES
from audit.chain.recording import METIS
from audit.people.actors import OPERATOR
from audit.people.models import Membership
from audit.people.roles import Role

_NAMING_PEOPLE = ("approved_by", "reviewers", "reviewer", "to")
_PLACES = ("equipment_id", "equipment_family", "line", "area")
_LISTED = 5


class Names:
    """What the members that some entries name are called, read in one query."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        uris = {entry.sender for entry in entries}
        uris |= {str(u) for e in entries for n in _NAMING_PEOPLE for u in _as_list(e.facts.get(n))}
        wanted = Q(participant__uri__in=uris) | Q(pk__in=[*filter(None, map(_official, entries))])
        members = Membership.objects.filter(wanted, workspace__in={e.workspace_id for e in entries})
        self._by_key = {member.pk: member for member in members.select_related("participant")}
        self._by_uri = {(m.workspace_id, m.participant.uri): m for m in self._by_key.values()}

    def of(self, entry: Entry, uri: str) -> str:
        if uri == OPERATOR:
            return _("the site's operator")
        if descriptions.is_pseudonym(uri):
            return _("a person under a pseudonym")
        return str(self._by_uri.get((entry.workspace_id, uri)) or descriptions.speaker(uri))

    def member_in(self, entry: Entry) -> str:
        return str(self._by_key.get(_official(entry) or 0, ""))


def sentence(entry: Entry, names: Names) -> str:
    """Takes the entry as the reader may see it; see `reading.for_reviewers`."""
    facts = _in_words(entry, names)
    for phrase in _phrases(entry):
        with suppress(LookupError, TypeError):  # it needs a fact that this entry does not have
            return _begun(str(phrase).format_map(facts), entry)
    what = descriptions.in_words(entry.action)
    if what == entry.action:  # written by a later release, or by an app that is not installed
        what = _("An entry of the kind “%s” was written") % what
    if entry.subject:
        what = f"{what} ({entry.subject})"
    if entry.sender in (METIS, "service:coordinator") or descriptions.is_pseudonym(entry.sender):
        return f"{what}."
    return _("%(what)s, by %(who)s.") % {"what": what, "who": facts["by"]}


def _phrases(entry: Entry) -> Iterator[Any]:
    facts = entry.facts
    for key in (*(f"{entry.action}:{facts[n]}" for n in CODED if n in facts), entry.action):
        yield from _as_list(PHRASES.get(key))


def _in_words(entry: Entry, names: Names) -> dict[str, Any]:
    """A fact that is empty is left out, so that no sentence has a hole in it."""
    facts = entry.facts
    said: dict[str, Any] = {"member": names.member_in(entry), "by": names.of(entry, entry.sender)}
    for name, value in facts.items():
        if name in _NAMING_PEOPLE:
            said[name] = _listed([names.of(entry, str(uri)) for uri in _as_list(value)])
        elif name == "roles":
            labels = {role.value: str(role.label).lower() for role in Role}
            said[name] = _listed([labels.get(str(role), role) for role in _as_list(value)])
        elif name == "policy":
            said[name] = "; ".join(descriptions.lines(value)).lower()
        else:
            said.setdefault(name, _listed(value) if isinstance(value, list) else value)
    context = facts.get("context") or facts.get("scope")
    places = [context.get(name) for name in _PLACES] if isinstance(context, Mapping) else []
    place = _listed(_as_list(next(filter(None, places), None)))
    where = {"where": _(" about %s") % place if place else ""}
    return {name: value for name, value in said.items() if value} | where


def _official(entry: Entry) -> int | None:
    """The membership that was given roles, unless they include a worker's.

    A worker is enrolled just before their first observation, so the name would say whose that is.
    """
    if entry.action.startswith("member.factor_"):  # these point to no mere worker
        return entry.facts.get("membership")
    roles = _as_list(entry.facts.get("roles"))
    is_official = entry.action == "member.roles_set" and roles and Role.WORKER not in roles
    return entry.facts.get("membership") if is_official else None


def _begun(said: str, entry: Entry) -> str:
    """A sign-in name keeps its spelling."""
    return said if said.startswith(entry.sender) else str(capfirst(said))


def _listed(items: list[Any]) -> str:
    shown = [str(one.get("id", "") if isinstance(one, dict) else one) for one in items[:_LISTED]]
    if len(items) > _LISTED:
        shown.append(_("%s more") % (len(items) - _LISTED))
    if len(shown) < 2:
        return "".join(shown)
    return _("%(some)s and %(last)s") % {"some": ", ".join(shown[:-1]), "last": shown[-1]}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] * (value is not None)
