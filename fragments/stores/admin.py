"""Console pages for procedures, facts and past cases."""

from collections.abc import Iterable
from typing import Any, ClassVar

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from audit.doors import history, scope
from audit.doors.forms import VerbForm, day, paragraph
from audit.doors.pages import ConsoleAdmin, page_url
from audit.doors.plain_words import as_labels
from audit.doors.verbs import parse
from audit.people.roles import Role
from fragments import memory
from fragments.admin.condition_editor import IdentityField
from fragments.conditions import sentences
from fragments.models import Case, Fact, MemoryItem, Procedure, WaitingChange
from fragments.quorum import procedures
from fragments.quorum.approvals import edits_of, open_changes
from fragments.quorum.submission import SavedItems, report_waiting_changes
from fragments.stores.models import Store


class MemoryForm(VerbForm):
    source = forms.CharField(label=_("Source"), help_text=_("Its name, or where it comes from."))
    revision = forms.CharField(
        label=_("Revision"),
        required=False,
        help_text=_("Such as C. Other words under the same revision wait for the quorum."),
    )
    date = day(_("Date"), help_text=_("When it happened."))
    work_type = forms.CharField(
        label=_("Type of work"), required=False, help_text=_("Such as corrective or planned.")
    )
    content = paragraph(_("Content"), rows=8)
    context = IdentityField(
        label=_("What it is about"),
        help_text=_("It is left out of a task only where the task differs on one of these."),
    )


class StoreAdmin(ConsoleAdmin):
    store: ClassVar[Store]
    details: ClassVar[tuple[str, ...]] = ()  # which of revision, date and type its form has

    added_by = (Role.REVIEWER,)
    actions_on_one = ("remove",)
    list_display = ["source", "opening", "about"]
    search_fields = ["source", "content", "context"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).filter(store=self.store)

    @admin.display(description=_("content"))
    def opening(self, row: MemoryItem) -> str:
        return Truncator(row.content).chars(110)

    @admin.display(description=_("about"))
    def about(self, row: MemoryItem) -> Any:
        return as_labels(sentences.summary(row.context)) or _("Everything")

    def waiting_on(self, row: MemoryItem) -> Iterable[WaitingChange]:
        return ()

    def needs_quorum(self, workspace_id: str) -> bool:
        return False

    def add(self, request: HttpRequest) -> HttpResponse:
        form = self._form(request, {})
        form.keep_workspace()
        if saved := form.attempt(lambda: self._save(request, form, form.cleaned_data["workspace"])):
            return self._saved(request, saved)
        title = _("Add a %(kind)s") % {"kind": self.opts.verbose_name}
        return self.show_form(request, form, title, _("Save"))

    def detail(self, request: HttpRequest, row: MemoryItem) -> HttpResponse:
        form = self._form(request, {name: getattr(row, name) for name in MemoryForm.base_fields})
        form.refuse_if_stale()
        if saved := form.attempt(lambda: self._save(request, form, row.workspace, row.pk)):
            return self._saved(request, saved)
        keeps = scope.holds(request, row.workspace_id, Role.REVIEWER)
        button = _("Propose the change") if self.needs_quorum(row.workspace_id) else _("Save")
        return self.show(
            request,
            "fragments/stored_item.html",
            row.source,
            form=form,
            button=button if keeps else None,
            waiting=self.waiting_on(row),
            history=history.moments(row, *MemoryForm.base_fields),
            may_read_chain=True,
            remove_url=page_url(row, "remove") if keeps else None,
        )

    def remove(self, request: HttpRequest, row: MemoryItem) -> HttpResponse:
        self.require(request, row, Role.REVIEWER)
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        if removed := form.attempt(lambda: memory.remove_memory(actor, item_id=row.pk)):
            if removed.waiting:
                return report_waiting_changes(request, removed.waiting)
            return self.done(request, _("It is removed."))
        title = _("Remove %(source)s?") % {"source": row.source}
        intro = _("Agents stop getting it at once. Its history is kept.")
        if self.store != Store.PROCEDURAL:
            intro = _("Agents stop getting it at once. Its words and its history are erased.")
        elif self.needs_quorum(row.workspace_id):
            intro = _("Agents stop getting it once a quorum agrees. Its history is kept.")
        return self.show_form(request, form, title, _("Remove it"), intro=intro, is_drastic=True)

    def _form(self, request: HttpRequest, initial: dict[str, Any]) -> MemoryForm:
        form = MemoryForm(request, initial=initial)
        for name in {"revision", "date", "work_type"}.difference(self.details):
            del form.fields[name]
        return form

    def _save(
        self, request: HttpRequest, form: MemoryForm, workspace: Any, replacing: int | None = None
    ) -> SavedItems:
        given = form.given("source", "content") | {"replacing": replacing}
        given["context"] = form.cleaned_data["context"] or {}
        given |= {name: form.cleaned_data[name] or "" for name in self.details}  # empty clears
        items = [parse(memory.MemoryInput, given)]
        actor = scope.actor_in(request, workspace)
        return memory.save_memories(actor, store=self.store, items=items)

    def _saved(self, request: HttpRequest, saved: SavedItems) -> HttpResponse:
        if saved.waiting:
            return report_waiting_changes(request, saved.waiting)
        return self.done(request, _("It is saved, and agents get it from now on."))


@admin.register(Procedure)
class ProcedureAdmin(StoreAdmin):
    store, details = Store.PROCEDURAL, ("revision",)
    purpose = _("The written procedures. An agent gets those that bear on its task.")
    when_empty = _("No procedures yet. Add one, and reviewers can read it beside a practice.")
    list_display = ["source", "revision", "opening", "about"]
    search_fields = [*StoreAdmin.search_fields, "=revision"]

    def waiting_on(self, row: MemoryItem) -> Iterable[WaitingChange]:
        waiting = open_changes(procedures.ProcedureEdits(row.workspace_id), [row.source])
        return [one for one in waiting if row.source in (edit.key for edit in edits_of(one))]

    def needs_quorum(self, workspace_id: str) -> bool:
        return procedures.need_quorum(workspace_id)


@admin.register(Fact)
class FactAdmin(StoreAdmin):
    store = Store.SEMANTIC
    purpose = _("What is known about equipment, products and places.")
    when_empty = _("No facts yet.")


@admin.register(Case)
class CaseAdmin(StoreAdmin):
    store, details = Store.EPISODIC, ("date", "work_type")
    purpose = _("What happened before, such as work orders and incidents.")
    when_empty = _("No past cases yet.")
    list_display = ["source", "date", "opening", "about"]
    list_filter = ["date"]
    search_fields = [*StoreAdmin.search_fields, "^date"]
