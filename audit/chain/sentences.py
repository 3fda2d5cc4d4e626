"""A chain entry as one sentence: who did what, and to which ids.

Only someone who acted officially is named. A pseudonym is never looked up.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from django.db.models import Q
from django.utils.text import capfirst
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from audit.chain import descriptions
from audit.chain.models import Entry
from audit.chain.recording import METIS
from audit.people.actors import OPERATOR
from audit.people.models import Membership
from audit.people.roles import Role

_NAMING_PEOPLE = ("approved_by", "reviewers", "reviewer", "to")
_PLACES = ("equipment_id", "equipment_family", "line", "area")
_LISTED = 5
_RULED = {
    "applies": _("%s applies"),
    "does_not_apply": _("%s does not apply"),
    "refer_to_review": _("%s does not apply but goes to review"),
}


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
            return gettext("the site's operator")
        if descriptions.is_pseudonym(uri):
            return gettext("a person under a pseudonym")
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
        what = gettext("An entry of the kind “%s” was written") % what
    if entry.subject:
        what = f"{what} ({entry.subject})"
    if entry.sender in (METIS, "service:coordinator") or descriptions.is_pseudonym(entry.sender):
        return f"{what}."
    return gettext("%(what)s, by %(who)s.") % {"what": what, "who": facts["by"]}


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
            said["removed"] = not value and said["member"]
        elif name == "rulings" and entry.action == "escalation.decided":
            with suppress(LookupError, TypeError):  # the entry has been tampered with
                said[name] = _listed([_RULED[one[1]] % one[0] for one in value if one[0]])
        elif name == "policy":
            said[name] = "; ".join(descriptions.lines(value)).lower()
        else:
            said.setdefault(name, _listed(value) if isinstance(value, list) else value)
    context = facts.get("context") or facts.get("scope")
    places = [context.get(name) for name in _PLACES] if isinstance(context, Mapping) else []
    place = _listed(_as_list(next(filter(None, places), None)))
    where = {"where": gettext(" about %s") % place if place else ""}
    return {name: value for name, value in said.items() if value} | where


def _official(entry: Entry) -> int | None:
    """The membership that was removed, or given roles that do not include a worker's.

    A worker is enrolled just before their first observation, so the name would say whose that is.
    """
    if entry.action.startswith("member.factor_"):  # these point to no mere worker
        return entry.facts.get("membership")
    roles = _as_list(entry.facts.get("roles"))
    is_official = entry.action == "member.roles_set" and Role.WORKER not in roles
    return entry.facts.get("membership") if is_official else None


def _begun(said: str, entry: Entry) -> str:
    """A sign-in name keeps its spelling."""
    return said if said.startswith(entry.sender.removeprefix("human:")) else str(capfirst(said))


def _listed(items: list[Any]) -> str:
    shown = [str(one.get("id", "") if isinstance(one, dict) else one) for one in items[:_LISTED]]
    if len(items) > _LISTED:
        shown.append(gettext("%s more") % (len(items) - _LISTED))
    if len(shown) < 2:
        return "".join(shown)
    return gettext("%(some)s and %(last)s") % {"some": ", ".join(shown[:-1]), "last": shown[-1]}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] * (value is not None)


# The sentence for each kind of chain entry. An action with none here reads as its own words.
#
# A name in braces is one of the entry's facts, or `by`, its sender. The first sentence whose facts
# are all there is used. A key of ACTION:CODE is for entries that have that code in a fact of
# `CODED`. No sentence may use a fact that holds a pseudonym.

CODED = (
    "meaning", "outcome", "action", "kind", "reason", "cause", "ending", "accepted", "store",
    "call", "verdict", "standing",
)  # fmt: skip

# fmt: off
PHRASES: dict[str, Any] = {
    "workspace.created": _("{by} created the workspace."),
    "participant.join": _("{by} first spoke on the chain."),
    "policy.changed": _("{by} changed the policy: {policy}."),
    "policy.webhook_added": _("{by} added the webhook {webhook}."),
    "policy.webhook_removed": _("{by} removed the webhook {webhook}."),
    "member.roles_set": [
        _("{by} removed {removed} from the workspace."),
        _("{by} set the roles of {member} to {roles}."),
        _("{by} set a member's roles to {roles}."),
        _("{by} changed a member's roles."),
    ],
    "member.details_changed": _("{by} changed a member's name or address."),
    "member.factor_added": _("The second factor {factor} was added by {member}."),
    "member.factor_invited": _("{by} gave {member} a code with which to add a second factor."),
    "member.factor_locked": _("Wrong codes locked the second factor of {member} for good."),
    "member.factor_paused": _("Wrong codes locked the second factor of {member} for a time."),
    "member.factor_removed": _("The second factor {factor} was removed by {member}."),
    "member.factor_reset": _("{by} reset the second factor of {member}."),
    "member.factor_used_to_sign": _("{by} gave the second factor {factor}, in order to sign."),
    "key.created": [_("{by} created the API key {key}."), _("{by} created an API key.")],
    "key.revoked": [_("{by} revoked the API key {key}."), _("{by} revoked an API key.")],
    "gate.closed": _("Metis closed the gate, in {subject}."),
    "gate.reopened": _("{by} read why the gate was closed, and ended {subject}."),
    "record.acknowledged": _("{by} acknowledged changes made outside Metis, under {reference}."),
    "record.integrity_failed": _("The gate found that {subject} was altered, and withheld it."),

    "observation.submitted": _("{by} submitted an observation of a worker."),
    "whisper.asked": _("Metis prepared the whisper {whisper} for a worker."),
    "whisper.ask": _("The whisper {whisper_id} was put to a worker."),
    "whisper.answer": _("A worker replied to the whisper {whisper_id}."),
    "whisper.queued": _("The whisper {whisper} waits for room in its worker's budget."),
    "whisper.answered": _("A worker answered {whisper}, and nothing was kept."),
    "whisper.lapsed": _("The whisper {whisper} lapsed, and its words were erased."),
    "whisper.cancelled": _("The whisper {whisper}, about {subject}, was no longer needed."),
    "fragment.confirmed": _("A worker confirmed the words of {subject}, with consent."),
    "fragment.proposed": _("{by} proposed {subject}, from its own runs."),
    "fragment.drafted": _("The model {model} drafted notes on {subject} for the reviewers."),
    "fragment.credited": _("The contributor of {subject} changed how reviewers see them."),
    "fragment.promoted": _("{subject} came into use as {layer}, approved by {approved_by}."),
    "fragment.superseded": _("{subject} was superseded by {successor}."),
    "fragment.contested": _("Someone contested {subject}, in {contest}."),
    "fragment.contested:correct": _("Someone asked for {subject} to be corrected, in {contest}."),
    "fragment.withdrawn": _("The contributor withdrew {subject}."),
    "fragment.erased": _("The words of {subject} were erased."),
    "fragment.renewal_due": _("The review date of {subject} is near."),
    "fragment.expired": _("{subject} expired, and is no longer served."),
    "fragment.retired": _("{by} retired {subject}."),
    "fragment.retired:retired": _("{by} retired {subject} as obsolete."),
    "fragment.retired:drift": _("{by} retired {subject}, as the process has drifted from it."),
    "fragment.retired:safety_concern": _("{by} retired {subject} for a safety concern."),
    "fragment.retired:absorbed": _("{by} retired {subject}, as it is now part of a procedure."),
    "fragment.set_aside:held": _("{subject} was held, which ended {review}."),
    "fragment.set_aside:rejected": _("{subject} was rejected, which ended {review}."),
    "fragment.set_aside:re_elicit": _("{subject} went back to its worker, which ended {review}."),

    "review.opened": _("The review {review} of {subject} opened."),
    "review.opened:reviewer": _("{by} opened the review {review} of {subject}."),
    "review.opened:renewal": _("The review {review} opened, to renew {subject}."),
    "review.referred": _("A further reason to look at {subject} joined {review}."),
    "review.closed": _("The review {review} of {subject} ended undecided."),
    "review.count_opened": _("Metis began to count the votes on {subject}, in {review}."),
    "review.request": _("The proposal for {artefact[fragment]} was put to {to}."),
    "decide.approve": _("An approval by {by} was counted."),
    "decide.reject": _("An objection by {by} was counted."),
    "review.voted:promoted_to_advisory": _("{by} approved {subject} as Advisory, in {review}."),
    "review.voted:promoted_to_controlled": _("{by} approved {subject} as Controlled, in {review}."),
    "review.voted:held": _("{by} voted to hold {subject}, in {review}."),
    "review.voted:rejected": _("{by} voted to reject {subject}, in {review}."),
    "review.voted:re_elicit": _("{by} voted to send {subject} back to its worker, in {review}."),
    "review.approvals_voided": _("The approval of {subject} by {reviewers} was voided."),
    "review.approvals_voided:amended": _(
        "The approval of {subject} by {reviewers} was voided by an amendment."
    ),
    "review.approvals_voided:overlap": _(
        "The approval of {subject} by {reviewers} was voided, as it had not seen an overlap."
    ),
    "change_request.closed:absorbed": _("{request} ended: the procedure absorbed {subject}."),
    "change_request.closed:declined": _("{by} closed {request}, without absorbing {subject}."),
    "review.reworded": _("The proposal for {subject} went back to the worker's own words."),
    "review.change_noted": _("A procedure or asset changed, which sent {subject} to {review}."),
    "review.change_proposed": _("{by} proposed the change {subject}, which waits for the quorum."),
    "review.change_approved": _("{by} approved the change {subject}."),
    "review.change_ended:applied": _("The change {subject} was approved, and is in force."),
    "review.change_ended:rejected": _("{by} rejected the change {subject}."),
    "review.change_ended:overtaken": _("The change {subject} was overtaken by another."),
    "review.change_approval_voided": _("The approval of {subject} by {reviewer} was voided."),

    "evidence.recorded": _("{by} recorded the evidence for {subject}, with strength {strength}."),
    "evidence.procedures_linked": _("{by} set the procedures that {subject} bears on."),
    "evidence.case_counted": _("{by} counted {case} as a supporting case of {subject}."),
    "evidence.case_dropped": _("{case} stopped counting as a case of {subject}."),
    "memory.saved:procedural": _("{by} saved one or more procedures."),
    "memory.saved:semantic": _("{by} saved one or more facts."),
    "memory.saved:episodic": _("{by} saved one or more past cases."),
    "asset.saved": _("{by} changed the asset register."),
    "vocabulary.saved": _("{by} changed the vocabulary."),

    "retrieval.answered:go": [
        _("{by} asked the gate{where}. The verdict was go, with {served}."),
        _("{by} asked the gate{where}. The verdict was go, with no fragment."),
    ],
    "retrieval.answered:check": _(
        "{by} asked the gate{where}. The verdict was check: {served}, after a person's check."
    ),
    "retrieval.answered:wait": [
        _("{by} asked the gate{where}. The verdict was wait: {escalation} went to a person."),
        _("{by} asked the gate{where}. The verdict was wait."),
    ],
    "retrieval.answered:stop": _("{by} asked the gate{where}. The verdict was stop, by {stops}."),
    # Entries of releases 0.1.0 and 0.2.0 have no verdict.
    "retrieval.answered": [
        _("{by} asked the gate{where}, and was given {served}. {escalation} went to a person."),
        _("{by} asked the gate{where}, and was given {served}."),
        _("{by} asked the gate{where}, and it went to a person as {escalation}."),
        _("{by} asked the gate{where}, and was given no fragment."),
    ],
    "retrieval.tool_call:ran": _("{by} was allowed to run {tool}{where}, under {verdict}."),
    "retrieval.tool_call:shown": _("{by} called {tool}{where}, and was first shown {served}."),
    "retrieval.tool_call:asked": _("{by} called {tool}{where}, and a person was asked to check."),
    "retrieval.tool_call:waiting": _("{by} called {tool}{where}, and was made to wait."),
    "retrieval.tool_call:stopped": _("{by} called {tool}{where}, and was stopped by {stops}."),
    "tool.refused:not_listed": _("{by} was refused {tool}, which the guard's file does not list."),
    "tool.refused:unclear_situation": _("{by} was refused {tool}, as its situation was unclear."),
    "tool.refused:not_confirmed": _("{by} was refused {tool}, as its checks were not confirmed."),
    "outcome.reported:harmed": _("{by} reported that {subject} did harm, in {report}."),
    "outcome.reported:helped": _("{by} reported that {subject} helped, in {report}."),
    "outcome.reported:no_effect": _("{by} reported that {subject} had no effect, in {report}."),
    "outcome.reported:not_used": _("{by} reported that {subject} was not used, in {report}."),
    "outcome.weighed:True": _("{by} accepted {report} as evidence about {subject}."),
    "outcome.weighed:False": _("{by} dismissed {report}, a report about {subject}."),
    "escalation.opened": [
        _("{subject} was handed to a quality lead, about {fragments}."),
        _("{subject} was handed to a quality lead."),
    ],
    "escalation.shared": _("Another situation joined {subject}."),
    "escalation.decided": [_("{by} decided {subject}: {rulings}."), _("{by} decided {subject}.")],
    "escalation.decided:proceed": [
        _("{by} decided {subject}: {rulings}, and the work may go on."),
        _("{by} decided {subject}: the work may go on."),
    ],
    "escalation.decided:stop": [
        _("{by} decided {subject}: {rulings}, and the work must stop."),
        _("{by} decided {subject}: the work must stop."),
    ],
    "escalation.chased": _("The quality leads were reminded of {subject}."),
    "escalation.raised": _("The admins were told that nobody has decided {subject}."),
    "stop.placed": [
        _("{by} stopped the work{where} until {until}, as {subject}."),
        _("{by} stopped the work{where}, as {subject}."),
    ],
    "stop.ended": _("{subject} reached its end, at {until}."),
    "stop.lifted": _("{by} lifted {subject}."),
    "risk_floor.added": _("{by} added the floor {subject}, of at least {at_least} risk."),
    "risk_floor.removal_approved": _("{by} approved removing the risk floor {subject}."),
    "risk_floor.removed": _("The risk floor {subject} was removed, approved by {reviewers}."),
    "risk_floor.kept": _("{by} objected to removing the risk floor {subject}."),

    "erasure.requested": [
        _("The erasure of {subject} was asked for, in {request}."),
        _("The erasure of all of one person's contributions was asked for, in {request}."),
    ],
    "erasure.done": _("The erasure {request} was completed."),
    "erasure.hold_placed": [
        _("{by} placed the legal hold {hold} on {subject}."),
        _("{by} placed the legal hold {hold} on the whole workspace."),
    ],
    "erasure.hold_released": _("{by} released the legal hold {hold}."),
}
# fmt: on
PHRASES |= {
    key.replace("answered", "task_context"): said
    for key, said in PHRASES.items()
    if key.startswith("retrieval.answered")
}
