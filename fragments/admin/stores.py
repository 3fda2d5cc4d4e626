"""Console pages for procedures, facts and past cases."""

from typing import Any, ClassVar

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from audit.console import history, scope
from audit.console.forms import VerbForm, paragraph
from audit.console.pages import ConsoleAdmin, page_url
from audit.people.roles import Role
from fragments import memory
from fragments.admin.editor import IdentityField
from fragments.conditions import sentences
from fragments.models import Case, Fact, MemoryItem, Procedure
from fragments.models.memory import Store


class MemoryForm(VerbForm):
    source = forms.CharField(label=_("Source"), help_text=_("Its name, or where it comes from."))
    content = paragraph(_("Content"), rows=8)
    context = IdentityField(
        label=_("What it is about"),
        help_text=_("It is left out of a task only where the task differs on one of these."),
    )


class StoreAdmin(ConsoleAdmin):
    store: ClassVar[Store]

    added_by = (Role.REVIEWER,)
    actions_on_one = ("remove",)
    list_display = ["source", "opening", "about", "workspace"]
    list_select_related = ["workspace"]
    search_fields = ["source", "content"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).filter(store=self.store)

    @admin.display(description=_("content"))
    def opening(self, row: MemoryItem) -> str:
        return Truncator(row.content).chars(110)

    @admin.display(description=_("about"))
    def about(self, row: MemoryItem) -> Any:
        return sentences.summary(row.context) or _("Everything")

    def add(self, request: HttpRequest) -> HttpResponse:
        form = self._form(request, {})
        form.choose_workspace(scope.workspaces(request, Role.REVIEWER))
        if form.attempt(lambda: self._save(request, form, form.cleaned_data["workspace"])):
            return self.done(request, _("It is saved, and agents get it from now on."))
        title = _("Add a %(kind)s") % {"kind": self.opts.verbose_name}
        return self.show_form(request, form, title, _("Save"))

    def detail(self, request: HttpRequest, row: MemoryItem) -> HttpResponse:
        form = self._form(request, {name: getattr(row, name) for name in MemoryForm.base_fields})
        form.refuse_if_stale()
        if form.attempt(lambda: self._save(request, form, row.workspace, row.pk)):
            return self.done(request, _("It is saved, and agents get it from now on."))
        keeps = scope.holds(request, row.workspace_id, Role.REVIEWER)
        return self.show_form(
            request,
            form,
            row.source,
            _("Save") if keeps else None,
            subtitle=row.workspace,
            history=history.moments(row, *MemoryForm.base_fields),
            may_read_chain=True,
            remove_url=page_url(row, "remove") if keeps else None,
        )

    def remove(self, request: HttpRequest, row: MemoryItem) -> HttpResponse:
        self.require(request, row, Role.REVIEWER)
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        if form.attempt(lambda: memory.remove_memory(actor, item_id=row.pk)) is not None:
            return self.done(request, _("It is removed."))
        title = _("Remove %(source)s?") % {"source": row.source}
        intro = _("Agents stop getting it at once. Its history is kept.")
        return self.show_form(request, form, title, _("Remove it"), intro=intro, is_drastic=True)

    def _form(self, request: HttpRequest, initial: dict[str, Any]) -> MemoryForm:
        form = MemoryForm(request, initial=initial)
        if self.store == Store.PROCEDURAL:
            del form.fields["context"]
        return form

    def _save(
        self, request: HttpRequest, form: MemoryForm, workspace: Any, replacing: int | None = None
    ) -> MemoryItem:
        given = form.given(*form.argument_names)
        actor = scope.actor_in(request, workspace)
        return memory.save_memory(actor, store=self.store, replacing=replacing, **given)


@admin.register(Procedure)
class ProcedureAdmin(StoreAdmin):
    store = Store.PROCEDURAL
    purpose = _("The written procedures. An agent gets those that bear on its task.")
    when_empty = _("No procedures yet. Add one, and reviewers can read it beside a practice.")
    list_display = ["source", "opening", "workspace"]


@admin.register(Fact)
class FactAdmin(StoreAdmin):
    store = Store.SEMANTIC
    purpose = _("What is known about equipment, products and places.")
    when_empty = _("No facts yet.")


@admin.register(Case)
class CaseAdmin(StoreAdmin):
    store = Store.EPISODIC
    purpose = _("What happened before, such as work orders and incidents.")
    when_empty = _("No past cases yet.")
