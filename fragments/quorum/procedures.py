"""Every change to a procedure comes through here. It may have to wait for a quorum."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from datetime import date

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from audit.chain import integrity
from audit.chain.bulk import Batch
from audit.chain.descriptions import Difference, changed_passages
from audit.chain.recording import Recording
from audit.models import Policy
from audit.people import policy
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, quoted
from fragments import events, signals
from fragments.conditions import sentences
from fragments.models import Fragment, MemoryItem, ProcedureLink
from fragments.quorum.kinds import KINDS, Apply, Columns, Edit, Effect, Kind, Wanted
from fragments.quorum.submission import submit
from fragments.stores.models import Store

SETTING = "procedures_need_quorum"
_BLANK: Columns = {"source": "", "revision": "", "date": None, "context": {}, "content": ""}


def connect() -> None:
    KINDS.update({kind.name: kind for kind in (ProcedureEdits, PolicyLifting)})
    policy.SAFEGUARDS[SETTING] = _ask_to_lift


def need_quorum(workspace_id: str) -> bool:
    """A policy that was altered outside Metis may have been turned off there."""
    current = Policy.of(workspace_id)
    return current.procedures_need_quorum or bool(integrity.altered([current]))


class ProcedureEdits(Kind):
    """A row's key is its source before the edit."""

    name = "procedures"
    one_at_a_time = True
    watched = (MemoryItem, Policy, ProcedureLink)

    def __init__(self, workspace_id: str, must_be_new: Collection[str] = ()) -> None:
        super().__init__(workspace_id)
        self.must_be_new = must_be_new

    def admit(self, actor: Actor) -> None:
        if not actor.is_operator:
            super().admit(actor)

    def stored(self, keys: list[str]) -> Mapping[str, Columns]:
        return {row["source"]: _as_json(row) for row in self._rows(keys).values(*_BLANK)}

    def completed(self, before: Columns | None, given: Columns) -> Columns:
        """New words with no revision given lose the old one, which no longer names them."""
        kept = before or _BLANK
        if kept["content"].split() != given["content"].split():
            kept = kept | {"revision": ""}
        return _as_json(kept | given)

    def edits(self, wanted: Wanted) -> list[Edit]:
        claimed = Counter(
            after["source"]
            for key, after in wanted.items()
            if after and (key in self.must_be_new or after["source"] != key)
        )
        claimed.update(self._rows(list(claimed)).values_list("source", flat=True))
        for source in (source for source, count in claimed.items() if count > 1):
            raise Conflict(
                f"{quoted(source)} is a procedure already; revise that one.", field="source"
            )
        return super().edits(wanted)

    def check(self, edits: list[Edit]) -> None:
        removed = self._rows([edit.key for edit in edits if edit.after is None])
        if link := ProcedureLink.objects.filter(procedure__in=removed).first():
            raise Conflict(f"{link.fragment.ref} links to this procedure; unlink it first.")

    def effects(self, edits: list[Edit]) -> list[Effect]:
        how = "The policy has every change to a procedure wait for the quorum."
        if not need_quorum(self.workspace_id):
            how = "Agents would get other words under a revision that people know already."
            edits = self._reusing_a_revision(edits)
        # The subject goes on the chain, so it cannot be the procedure's name.
        return [Effect(self.name, "procedure", how, None, frozenset(), list(e)) for e in edits]

    def prepare(self, edits: list[Edit]) -> Apply:
        rows = {row.source: row for row in self._rows([edit.key for edit in edits])}
        for key, _before, after in edits:
            if after:
                new = MemoryItem(workspace_id=self.workspace_id, store=Store.PROCEDURAL)
                row = rows.setdefault(key, new)
                vars(row).update(after, date=after["date"] and date.fromisoformat(after["date"]))
        batch = Batch(MemoryItem, (rows[edit.key] for edit in edits if edit.after))

        def apply(record: Recording) -> None:
            batch.save(record, events.MEMORY_SAVED, store=Store.PROCEDURAL.value)
            linked = self._linked([rows[edit.key] for edit in edits if edit.before])
            for key, before, after in edits:
                if after is None:
                    rows[key].delete()
                    record.event(events.MEMORY_REMOVED, store=Store.PROCEDURAL.value)
                elif before:
                    _tell_linked(record, rows[key].source, linked[rows[key].pk], before, after)

        return apply

    @staticmethod
    def describe(edit: Edit) -> str:
        name = f"the procedure {edit.key}"
        if not (edit.before and edit.after):
            return f"{'Add' if edit.after else 'Remove'} {name}."
        before, after = _readable(edit.before), _readable(edit.after)
        changed = [label.lower() for label in after if before[label] != after[label]]
        return f"Change {name}: {', '.join(changed)}."

    @staticmethod
    def differences(edit: Edit) -> list[Difference]:
        before, after = _readable(edit.before), _readable(edit.after)
        return [
            Difference(label, changed_passages(before.get(label, ""), after.get(label, "")))
            for label in before or after
            if before.get(label, "") != after.get(label, "")
        ]

    def _reusing_a_revision(self, edits: list[Edit]) -> list[Edit]:
        """Those whose revision last stood for other words.

        The history counts, or two calls could do it: new words as revision X, and then X to B.
        """
        labelled = {edit.key: edit.after for edit in edits if edit.after and edit.after["revision"]}
        if not labelled:
            return []
        keys = dict(self._rows(list(labelled)).values_list("pk", "source"))  # it may be renamed
        sources = {*labelled, *(after["source"] for after in labelled.values())}
        versions = MemoryItem.history.filter(
            Q(id__in=keys) | Q(source__in=sources),
            workspace_id=self.workspace_id,
            store=Store.PROCEDURAL,
        )
        latest: dict[tuple[str, str], str] = {}  # by source and revision, the words
        for row in versions.exclude(revision="").order_by("history_id").iterator(chunk_size=50):
            for source in {row.source, keys.get(row.id, row.source)}:
                latest[source, _label(row.revision)] = row.content
        for key, before, _after in edits:
            if before:
                latest[key, _label(before["revision"])] = before["content"]

        def reuses(key: str, after: Columns) -> bool:
            label, words = _label(after["revision"]), str(after["content"])
            earlier = latest.get((key, label)) or latest.get((after["source"], label), words)
            return earlier.split() != words.split()

        return [e for e in edits if e.key in labelled and reuses(e.key, labelled[e.key])]

    @staticmethod
    def _linked(rows: list[MemoryItem]) -> dict[int, list[Fragment]]:
        linked = defaultdict(list)
        links = ProcedureLink.objects.filter(procedure__in=rows).select_related("fragment")
        for link in links.order_by("fragment"):
            linked[link.procedure_id].append(link.fragment)
        return linked

    def _rows(self, sources: list[str]) -> QuerySet[MemoryItem]:
        procedures = MemoryItem.objects.filter(workspace=self.workspace_id, store=Store.PROCEDURAL)
        return procedures.filter(source__in=sources)


class PolicyLifting(Kind):
    """Otherwise an admin could turn the policy off, have a procedure changed, and turn it on."""

    name = "procedure_policy"
    watched = (Policy,)

    def admit(self, actor: Actor) -> None:
        actor.require(Role.ADMIN)

    def stored(self, keys: list[str]) -> Mapping[str, Columns]:
        return {SETTING: {SETTING: Policy.of(self.workspace_id).procedures_need_quorum}}

    def effects(self, edits: list[Edit]) -> list[Effect]:
        how = "One reviewer, the operator or a records service could then change any procedure."
        return [Effect(SETTING, "procedure", how, None, frozenset([SETTING]), SETTING)]

    def apply(self, record: Recording, edits: list[Edit]) -> None:
        policy.apply_settings(record, {SETTING: False})

    @staticmethod
    def describe(edit: Edit) -> str:
        return "Turn off the policy that changes to procedures wait for the quorum."


def _ask_to_lift(actor: Actor) -> str:
    outcome = submit(actor, PolicyLifting(actor.workspace.pk), {SETTING: {SETTING: False}})
    said = "Procedures need the quorum until reviewers agree to turn that off."
    return " ".join(f"{said} {report.note}" for report in outcome.waiting)


def _label(revision: str) -> str:
    """To a reader, "Rev. 02" and "2" are one revision, and so are "b" and "B"."""
    return re.sub(r"^\W*(rev(ision)?|ver(sion)?|v(?=\d))?\W*0*(?=\w)|\W+$", "", revision.casefold())


def _as_json(columns: Columns) -> Columns:
    return columns | {"date": columns["date"] and str(columns["date"])}


def _readable(columns: Columns | None) -> dict[str, str]:
    if columns is None:
        return {}
    return {
        _("Source"): columns["source"],
        _("Revision"): columns["revision"],
        _("Date"): columns["date"] or "",
        _("Scope"): _scope(columns),
        _("Content"): columns["content"],
    }


def _scope(columns: Columns) -> str:
    return "; ".join(sentences.clauses(columns["context"])) or _("everything")


def _tell_linked(
    record: Recording, source: str, linked: list[Fragment], before: Columns, after: Columns
) -> None:
    old, new = before["content"], after["content"]
    if before["context"] != after["context"]:
        old, new = (f"Scope: {_scope(one)}.\n{one['content']}" for one in (before, after))
    if old.split() != new.split():
        signals.linked_changed.send(
            MemoryItem, record=record, fragments=linked, what=source, before=old, after=new
        )
