"""Says in plain sentences what a restore lost that bears on answers. Any of it closes the gate.

An action bears on answers unless a step replays it or it is listed here as harmless. So an action
that nobody has classified closes the gate. Leads read the sentences, so none names a person.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from typing import Any

from django.utils.text import get_text_list

from audit.events import ACTIONS
from fragments.conditions.fields import HIGH_RISK, RISK_CLASSES
from fragments.conditions.sentences import clauses
from fragments.models import Asset, Fragment, MemoryItem, Term
from fragments.stores.models import Store
from metis_site.ops.backup.old_ledger import LostEntry
from metis_site.ops.backup.replay.steps import PLACE, STEPS, Replay
from retrieval.models import RiskFloor

_MOST_NAMED = 20
_LOW_RISK = set(RISK_CLASSES) - HIGH_RISK
# The actions that put a fragment into use, or take it out.
_STANDING = {
    f"fragment.{verb}" for verb in ("promoted", "withdrawn", "retired", "superseded", "set_aside")
}
_HARMLESS_BECAUSE = {
    "it is one of CHAP's own calls, beside an event that says the same": """
        workspace.create participant.join whisper.ask whisper.answer review.request
        decide.approve decide.reject control.cancel notify.message""",
    "it only let someone in, or brought something nearer to approval": """
        workspace.created key.created member.invited subject.mapped policy.tablet_added
        policy.webhook_added fragment.proposed observation.submitted observation.deferred
        whisper.queued whisper.asked interview.started interview.answered interview.suggested
        interview.drafted fragment.drafted pattern.found question.asked question.answered
        evidence.case_counted review.voted review.count_opened review.change_proposed
        review.change_approved risk_floor.removal_approved share.offered share.agreed
        share.arrived""",
    "another entry records whatever it changed in answers": """
        erasure.unlinked erasure.done erasure.resumed evidence.case_dropped review.closed
        review.opened review.referred review.change_noted review.change_approval_voided
        escalation.asked_lower escalation.answered stop.widened""",
    "the gate reads the clock for itself, and the sweep does the rest again": """
        fragment.expired fragment.renewal_due question.lapsed escalation.chased
        escalation.raised escalation.digested stop.reminded stop.ending stop.ended
        clock.confirmed""",
    "it was about a row that the backup holds as it was before": """
        record.acknowledged record.integrity_failed""",
    "the backup's closure is still in force, or the lost one is listed": """
        gate.still_closed gate.reopened""",
    "no answer depends on it": """
        tool.refused memory.read outcome.weighed evidence.recorded change_request.raised
        change_request.answered change_request.closed question.satisfied question.places_chosen
        scenario.saved scenario.removed topic.dismissed topic.restored vocabulary.value_dismissed
        record.numbers_skipped record.applied_again member.factor_used_to_sign
        member.factor_paused""",
}
HARMLESS = frozenset(" ".join(_HARMLESS_BECAUSE.values()).split())

Describer = Callable[[Replay, list[LostEntry]], Iterator[str]]


def describe(replay: Replay) -> list[str]:
    groups: dict[Describer, list[LostEntry]] = defaultdict(list)
    for lost in replay.entries:
        if lost.action in DESCRIBERS or not (lost.action in STEPS or lost.action in HARMLESS):
            groups[DESCRIBERS.get(lost.action, in_general)].append(lost)
    return [said for describer, entries in groups.items() for said in describer(replay, entries)]


def in_general(replay: Replay, entries: list[LostEntry]) -> Iterator[str]:
    for action in dict.fromkeys(lost.action for lost in entries):
        alike = [lost for lost in entries if lost.action == action]
        what = ACTIONS[action].words if action in ACTIONS else f"“{action}” was recorded"
        which = _listed(lost.subject for lost in alike) or _counted(len(alike), "time")
        yield f"{what} ({which}). That is lost; have it done again if it is still wanted."


def _escalations(replay: Replay, entries: list[LostEntry]) -> Iterator[str]:
    by_task: dict[str, list[LostEntry]] = defaultdict(list)
    for lost in entries:
        by_task[lost.subject].append(lost)
    for task_id, history in by_task.items():
        situations = replay.situations(task_id)
        places = ({name: one[name] for name in PLACE if name in one} for one in situations)
        place = "; or ".join(dict.fromkeys(" and ".join(clauses(one)) for one in places if one))
        where = f", where {place}" if place else ""
        decisions = [lost.facts for lost in history if lost.action == "escalation.decided"]
        for decision in decisions:
            ends = [datetime.fromisoformat(until) for *_, until in decision["rulings"]]
            if decision.get("action") != "stop" and any(end > replay.now for end in ends):
                said = decision.get("action") or decision["meaning"].replace("_", " ")
                yield f"A lead said “{said}” on {task_id}{where}. That decision is lost."
        # A near miss that was waiting is no loss, since the next such call raises it again.
        risk = situations[0]["risk_class"] if situations else "unknown"
        asked = max(lost.facts.get("request", 1) for lost in history)
        was_waiting = not any(decision["requests"][1] >= asked for decision in decisions)
        if was_waiting and history[0].action == "escalation.opened" and risk not in _LOW_RISK:
            yield (
                f"{task_id} was waiting for a lead, at {risk} risk{where}. It is lost, and no "
                "longer holds that work up. Place a stop if the work must not go on."
            )


def _approvals(replay: Replay, entries: list[LostEntry]) -> Iterator[str]:
    last = {lost.subject: lost for lost in replay.entries if lost.action in _STANDING}
    approvals = [lost for lost in entries if last[lost.subject] is lost]
    if new := _listed(lost.subject for lost in approvals if not replay.fragment(lost)):
        yield f"Guidance that was captured and approved after the backup is lost: {new}."
    if known := _listed(lost.subject for lost in approvals if replay.fragment(lost)):
        yield f"The latest approval of {known} is lost. Have reviewers approve again."


def _doubts(replay: Replay, entries: list[LostEntry]) -> Iterator[str]:
    """Each of these entries changes a fragment's own row only to mark it as contested."""
    if doubted := _listed(row.ref for lost in entries for row in lost.rows(Fragment)):
        yield (
            f"An objection or a report of a bad outcome is lost, so agents are no longer warned "
            f"about {doubted}. Have reviewers look again."
        )


def _floors(replay: Replay, entries: list[LostEntry]) -> Iterator[str]:
    for ref, last in {lost.subject: lost for lost in entries}.items():
        if last.action == "risk_floor.added":
            yield (
                f"The risk floor {ref}, of at least {last.facts['at_least']} risk, is lost with "
                "its conditions. Have a reviewer add it again."
            )
        elif last.rows(RiskFloor).exists():
            yield f"The risk floor {ref} was removed, and is in force again."


def _policy(replay: Replay, entries: list[LostEntry]) -> Iterator[str]:
    settings = {name: value for lost in entries for name, value in lost.facts["policy"].items()}
    for name, value in settings.items():
        yield f"The policy's {name} was set to {value}. Have an admin set it again."


def _rows(model: Any, noun: str, replay: Replay, entries: list[LostEntry]) -> Iterator[str]:
    """The ledger has only digests, so a new row has no name. A removed item is replayed."""
    last = {pk: digest for lost in entries for pk, (_, digest) in lost.digests(model).items()}
    known = {str(row.pk) for lost in entries for row in lost.rows(model)}
    differing = {str(row.pk): str(row) for lost in entries for row in lost.changed_rows(model)}
    for done, advice, pks in (
        ("added", "Load", [pk for pk in last if last[pk] and pk not in known]),
        ("changed", "Load", [pk for pk in differing if last[pk]]),
        ("removed", "Remove", [pk for pk in differing if not last[pk] and model is not MemoryItem]),
    ):
        if pks:
            were, them = ("was", "it") if len(pks) == 1 else ("were", "them")
            # The source of a fact or a case may name a person.
            names = "" if noun in ("fact", "case") else _listed(differing.get(pk, "") for pk in pks)
            said = f"{_counted(len(pks), noun)} {were} {done} after the backup"
            yield f"{said}{f' ({names})' if names else ''}. {advice} {them} again."


def _stores(replay: Replay, entries: list[LostEntry]) -> Iterator[str]:
    nouns = {Store.PROCEDURAL: "procedure", Store.SEMANTIC: "fact", Store.EPISODIC: "case"}
    for store, noun in nouns.items():
        if saves := [lost for lost in entries if lost.facts["store"] == store]:
            yield from _rows(MemoryItem, noun, replay, saves)


def _earlier_restores(replay: Replay, entries: list[LostEntry]) -> Iterator[str]:
    if any(lost.facts["lost_entries"] or not lost.facts["ledger_is_whole"] for lost in entries):
        yield (
            "The lost site had been restored too, and had lost entries of its own. Have the "
            "operator read that restore's report, in lost/ in the old home."
        )


def _closures(replay: Replay, entries: list[LostEntry]) -> Iterator[str]:
    closures = _listed(lost.subject for lost in entries)
    yield f"The gate was closed after the backup too ({closures}). The mail about that says why."


def _listed(names: Iterable[str]) -> str:
    distinct: list[Any] = [name for name in dict.fromkeys(names) if name]
    if len(distinct) > _MOST_NAMED:
        distinct[_MOST_NAMED:] = [f"{len(distinct) - _MOST_NAMED:,} more"]
    return str(get_text_list(distinct, "and"))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


# The actions that have sentences of their own. These are given even if a step replays a part.
_BY_ACTIONS: dict[str, Describer] = {
    "escalation.opened escalation.shared escalation.decided": _escalations,
    "asset.saved asset.removed": partial(_rows, Asset, "asset"),
    "vocabulary.saved vocabulary.removed": partial(_rows, Term, "term"),
    "memory.saved memory.removed": _stores,
    "fragment.promoted": _approvals,
    "fragment.contested review.reworded outcome.reported record.doubt_restored": _doubts,
    "risk_floor.added risk_floor.removed": _floors,
    "policy.changed": _policy,
    "record.restored": _earlier_restores,
    "gate.closed": _closures,
}
DESCRIBERS = {name: one for actions, one in _BY_ACTIONS.items() for name in actions.split()}
