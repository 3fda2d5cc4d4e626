"""Console pages for the vocabulary and the asset register. Each change is previewed first."""

from typing import Any, ClassVar

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from audit.chain.digests import salted_digest
from audit.doors import history, scope
from audit.doors.forms import LinesField, VerbForm
from audit.doors.pages import ConsoleAdmin, labels_of, page_url
from audit.doors.plain_words import as_labels
from audit.doors.verbs import parse
from audit.people.actors import Actor
from audit.people.roles import Role
from fragments import assets, closed_fields, terms
from fragments.conditions.vocabulary import normalise
from fragments.lookup import completions
from fragments.models import Asset, ClosedField, Term
from fragments.models.vocabulary import Criticality
from fragments.quorum import loosening
from fragments.quorum.kinds import Kind, Wanted
from fragments.quorum.submission import Removed, Saved, preview, report_waiting_changes
from fragments.records import register

PARTS_SHOWN = 50


class PreviewedForm(VerbForm):
    previewed = forms.CharField(widget=forms.HiddenInput, required=False)


class TermForm(PreviewedForm):
    term = forms.CharField(label=_("Term"), help_text=_("Such as centrifugal pump."))
    field = forms.CharField(
        label=_("Field"), required=False, help_text=_("Such as equipment family. Empty means all.")
    )
    aliases = LinesField(label=_("Other names for it"))
    parents = LinesField(label=_("What it is a kind of"))


class AssetForm(PreviewedForm):
    equipment_id = forms.CharField(label=_("Equipment"), help_text=_("Such as PUMP-A."))
    description = forms.CharField(label=_("Description"), required=False)
    equipment_family = forms.CharField(label=_("Equipment family"), required=False)
    line = forms.CharField(label=_("Line"), required=False)
    area = forms.CharField(label=_("Area"), required=False)
    site = forms.CharField(label=_("Site"), required=False)
    criticality = forms.ChoiceField(
        label=_("Criticality"),
        required=False,
        choices=[("", _("Not rated")), *Criticality.choices],
        help_text=_("It does not change a task's risk. A risk floor does."),
    )
    parent = forms.CharField(
        label=_("Part of"), required=False, help_text=_("The id of the asset that it belongs to.")
    )

    def given(self, *names: str) -> dict[str, Any]:
        """Empty text clears a field, where leaving it out would keep some."""
        return {name: self.cleaned_data[name] for name in names}


class NamingAdmin(ConsoleAdmin):
    form_class: ClassVar[type[PreviewedForm]]
    declaration: ClassVar[Any]
    identified_by: ClassVar[tuple[str, ...]]
    kind: ClassVar[type[Kind]]

    added_by = (Role.REVIEWER,)
    actions_on_one = ("remove",)

    def affected(self, workspace_id: str, given: Any) -> dict[str, set[str]]:
        raise NotImplementedError

    def wanted(self, given: Any) -> Wanted:
        raise NotImplementedError

    def refuse_existing(self, workspace_id: str, given: Any) -> None:
        raise NotImplementedError

    def save_one(self, actor: Actor, given: Any, *, replace: bool) -> Saved:
        raise NotImplementedError

    def remove_one(self, actor: Actor, **names: Any) -> Removed:
        raise NotImplementedError

    def related(self, row: Any) -> dict[str, Any]:
        """What its page shows beside the form."""
        return {}

    def add(self, request: HttpRequest) -> HttpResponse:
        form = self.form_class(request)
        form.keep_workspace()
        return self._edit(request, form, _("Add %(kind)s") % {"kind": self.opts.verbose_name})

    def detail(self, request: HttpRequest, row: Any) -> HttpResponse:
        form = self.form_class(request, initial=self._values(row))
        for name in self.identified_by:
            form.fields[name].disabled = True
        if not scope.holds(request, row.workspace_id, Role.REVIEWER):
            shown = self.related(row)
            return self._page(request, form, as_labels(row), None, **shown)
        form.refuse_if_stale()
        return self._edit(request, form, as_labels(row), row)

    def remove(self, request: HttpRequest, row: Any) -> HttpResponse:
        self.require(request, row, Role.REVIEWER)
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        given = parse(self.declaration, self._values(row))
        names = {name: getattr(given, name) for name in self.identified_by}
        if removed := form.attempt(lambda: self.remove_one(actor, **names)):
            if removed.waiting:
                return report_waiting_changes(request, removed.waiting)
            return self.done(request, _("It is removed."))
        shown = (
            {} if form.errors else self._preview(actor, given, dict.fromkeys(self.wanted(given)))
        )
        title = _("Remove %(name)s?") % {"name": as_labels(row)}
        shown["intro"] = _("The gate stops using it, and what depends on it is shown above.")
        return self._page(request, form, title, _("Remove it"), is_drastic=True, **shown)

    def _edit(
        self, request: HttpRequest, form: PreviewedForm, title: str, row: Any = None
    ) -> HttpResponse:
        def preview_or_save() -> Saved | dict[str, Any]:
            workspace = row.workspace if row else form.cleaned_data["workspace"]
            actor = scope.actor_in(request, workspace)
            given = parse(self.declaration, form.given(*self.declaration.model_fields))
            mark = salted_digest(workspace.pk, given.model_dump())
            if form.cleaned_data["previewed"] == mark:  # and nothing was retyped since
                return self.save_one(actor, given, replace=row is not None)
            if row is None:
                self.refuse_existing(workspace.pk, given)
            shown = self._preview(actor, given, self.wanted(given))
            form.data = {**request.POST.dict(), "previewed": mark}
            return shown

        outcome = form.attempt(preview_or_save)
        if isinstance(outcome, Saved):
            if outcome.waiting:
                return report_waiting_changes(request, outcome.waiting)
            return self.done(request, _("It is saved, and the gate uses it from now on."))
        button = _("Save") if outcome else _("Show what it touches")
        more = outcome or {}
        if row:
            past = history.moments(row, *self.declaration.model_fields)
            more |= {"remove_url": page_url(row, "remove"), "history": past, "may_read_chain": True}
            more |= self.related(row)
        return self._page(request, form, title, button, **more)

    def _preview(self, actor: Actor, given: Any, wanted: Wanted) -> dict[str, Any]:
        workspace_id = actor.workspace.pk
        return {
            "reports": preview(actor, self.kind(workspace_id), wanted),
            "proposed": (workspace_id, self.kind.name, wanted),
            "impact": loosening.touched(workspace_id, self.affected(workspace_id, given)),
        }

    def _page(
        self, request: HttpRequest, form: VerbForm, title: str, button: Any, **more: Any
    ) -> HttpResponse:
        template = "fragments/previewed.html"
        return self.show(request, template, title, form=form, button=button, **more)

    def _values(self, row: Any) -> dict[str, Any]:
        return {name: getattr(row, name) or None for name in self.declaration.model_fields}


@admin.register(Term)
class TermAdmin(NamingAdmin):
    form_class, declaration, identified_by = TermForm, terms.TermInput, ("term", "field")
    kind = terms.TermEdits
    purpose = _("Which names mean one thing, and which things are kinds of another.")
    when_empty = _("No terms yet. Without them, values are compared as text.")
    list_display = ["name", "field_name", "other_names", "kind_of"]
    ordering = ["field", "key", "pk"]
    search_fields = ["term", "aliases", "parents"]
    name, field_name = labels_of("term", _("term")), labels_of("field", _("field"))

    @admin.display(description=_("other names"))
    def other_names(self, row: Term) -> str:
        return as_labels(", ".join(row.aliases))

    @admin.display(description=_("a kind of"))
    def kind_of(self, row: Term) -> str:
        return as_labels(", ".join(row.parents))

    def affected(self, workspace_id: str, given: Any) -> dict[str, set[str]]:
        return terms.values_affected(workspace_id, [given.definition])

    def wanted(self, given: Any) -> Wanted:
        return terms.wanted([given])

    def refuse_existing(self, workspace_id: str, given: Any) -> None:
        terms.refuse_existing(workspace_id, [given])

    def save_one(self, actor: Actor, given: Any, *, replace: bool) -> Saved:
        return terms.save_terms(actor, terms=[given], replace=replace)

    def remove_one(self, actor: Actor, **names: Any) -> Removed:
        return terms.remove_term(actor, **names)


@admin.register(Asset)
class AssetAdmin(NamingAdmin):
    form_class, declaration, identified_by = AssetForm, assets.AssetInput, ("equipment_id",)
    kind = assets.AssetEdits
    purpose = _("An agent that names the equipment gets the rest of its place filled in.")
    when_empty = _("No assets yet. Add one, or load your register from a spreadsheet.")
    list_display = [
        "equipment_id",
        "description",
        "family",
        "line",
        "area",
        "site",
        "criticality",
        "parent",
    ]
    list_filter = ["criticality"]
    ordering = ["key", "pk"]
    search_fields = ["equipment_id", *Asset.FILLS, "description", "parent"]
    family = labels_of("equipment_family", _("equipment family"))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet, search_term: str
    ) -> tuple[QuerySet, bool]:
        """An id is found however it is punctuated: p101 finds P-101."""
        found, has_repeats = super().get_search_results(request, queryset, search_term)
        if search_term:
            mine = scope.workspace_ids(request, *self.seen_by)
            near = completions.values(mine, "equipment_id", search_term)
            found |= queryset.filter(equipment_id__in=near)
        return found, has_repeats

    def related(self, row: Asset) -> dict[str, Any]:
        parts = register.parts_of(row.workspace_id, row.equipment_id)
        parent = Asset.objects.filter(workspace=row.workspace_id, key=normalise(row.parent))
        return {
            "asset": row,
            "parent": parent.first(),
            "parts": parts.order_by("key")[:PARTS_SHOWN],
            "parts_count": parts.count(),
        }

    def affected(self, workspace_id: str, given: Any) -> dict[str, set[str]]:
        return assets.values_affected(workspace_id, [given])

    def wanted(self, given: Any) -> Wanted:
        return assets.wanted([given])

    def refuse_existing(self, workspace_id: str, given: Any) -> None:
        assets.refuse_existing(workspace_id, [given])

    def save_one(self, actor: Actor, given: Any, *, replace: bool) -> Saved:
        return assets.save_assets(actor, assets=[given], replace=replace)

    def remove_one(self, actor: Actor, **names: Any) -> Removed:
        return assets.remove_asset(actor, **names)


# Console pages for closing and reopening a field's vocabulary.

_MEANING = _(
    "In a closed field, a value that is no known term rules no exclusion out, so guidance with an "
    "exclusion on that field is withheld."
)


class CloseForm(VerbForm):
    field = forms.CharField(
        label=_("Field"), help_text=_("Such as operating mode. Add all of its terms first.")
    )


@admin.register(ClosedField)
class ClosedFieldAdmin(ConsoleAdmin):
    purpose = _MEANING
    when_empty = _("No field is closed. Close one once the vocabulary lists all of its values.")
    added_by = (Role.REVIEWER,)
    list_display = ["field_name"]
    ordering = ["field", "pk"]
    field_name = labels_of("field", _("field"))

    def add(self, request: HttpRequest) -> HttpResponse:
        form = CloseForm(request)
        form.keep_workspace()
        if form.submit(closed_fields.close_field):
            return self.done(request, _("It is closed, from the next retrieval on."))
        return self.show_form(request, form, _("Close a field"), _("Close it"), intro=_MEANING)

    def detail(self, request: HttpRequest, row: ClosedField) -> HttpResponse:
        if not scope.holds(request, row.workspace_id, Role.REVIEWER):
            return self.show_form(request, VerbForm(request), as_labels(row), None, intro=_MEANING)
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        if outcome := form.attempt(lambda: closed_fields.reopen_field(actor, field=row.field)):
            if outcome.waiting:
                return report_waiting_changes(request, outcome.waiting)
            return self.done(request, _("It is open again."))
        reports = preview(actor, closed_fields.Closures(row.workspace_id), {row.field: None})
        return self.show(
            request,
            "fragments/previewed.html",
            _("Reopen %(field)s?") % {"field": as_labels(row)},
            form=form,
            intro=_MEANING,
            button=_("Reopen it"),
            is_drastic=True,
            reports=reports,
        )
