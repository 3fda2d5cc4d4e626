"""Console pages for the vocabulary and the asset register. Each change is previewed first."""

from typing import Any, ClassVar

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from audit.chain.digests import salted_digest
from audit.console import scope
from audit.console.forms import LinesField, VerbForm
from audit.console.pages import ConsoleAdmin, page_url
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.verbs import parse
from fragments import assets, impact, terms
from fragments.models import Asset, Term


class PreviewedForm(VerbForm):
    previewed = forms.CharField(widget=forms.HiddenInput, required=False)


class TermForm(PreviewedForm):
    term = forms.CharField(label=_("Term"), help_text=_("Such as centrifugal_pump."))
    field = forms.CharField(
        label=_("Field"), required=False, help_text=_("Such as equipment_family. Empty means all.")
    )
    aliases = LinesField(label=_("Other names for it"))
    parents = LinesField(label=_("What it is a kind of"))


class AssetForm(PreviewedForm):
    equipment_id = forms.CharField(label=_("Equipment"), help_text=_("Such as PUMP-A."))
    equipment_family = forms.CharField(label=_("Equipment family"), required=False)
    line = forms.CharField(label=_("Line"), required=False)
    area = forms.CharField(label=_("Area"), required=False)
    site = forms.CharField(label=_("Site"), required=False)


class NamingAdmin(ConsoleAdmin):
    form_class: ClassVar[type[PreviewedForm]]
    declaration: ClassVar[Any]
    identified_by: ClassVar[tuple[str, ...]]

    added_by = (Role.REVIEWER,)
    actions_on_one = ("remove",)
    list_select_related = ["workspace"]

    def affected(self, workspace_id: str, given: Any) -> dict[str, set[str]]:
        raise NotImplementedError

    def save_one(self, actor: Actor, given: Any) -> object:
        raise NotImplementedError

    def remove_one(self, actor: Actor, **names: Any) -> object:
        raise NotImplementedError

    def add(self, request: HttpRequest) -> HttpResponse:
        form = self.form_class(request)
        form.choose_workspace(scope.workspaces(request, Role.REVIEWER))
        return self._edit(request, form, _("Add %(kind)s") % {"kind": self.opts.verbose_name})

    def detail(self, request: HttpRequest, row: Any) -> HttpResponse:
        form = self.form_class(request, initial=self._values(row))
        for name in self.identified_by:
            form.fields[name].disabled = True
        if not scope.holds(request, row.workspace_id, Role.REVIEWER):
            return self.show_form(request, form, str(row), None, subtitle=row.workspace)
        form.refuse_if_stale()
        return self._edit(request, form, str(row), row)

    def remove(self, request: HttpRequest, row: Any) -> HttpResponse:
        self.require(request, row, Role.REVIEWER)
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        given = parse(self.declaration, self._values(row))
        if form.attempt(
            lambda: self.remove_one(actor, **{n: getattr(given, n) for n in self.identified_by})
        ):
            return self.done(request, _("It is removed."))
        touched = impact.touched(row.workspace_id, self.affected(row.workspace_id, given))
        title = _("Remove %(name)s?") % {"name": row}
        return self._page(request, form, title, _("Remove it"), touched, is_drastic=True)

    def _edit(
        self, request: HttpRequest, form: PreviewedForm, title: str, row: Any = None
    ) -> HttpResponse:
        def preview_or_save() -> impact.Impact | bool:
            workspace = row.workspace if row else form.cleaned_data["workspace"]
            given = parse(self.declaration, form.given(*self.declaration.model_fields))
            mark = salted_digest(workspace.pk, given.model_dump())
            if form.cleaned_data["previewed"] == mark:  # and nothing was retyped since
                self.save_one(scope.actor_in(request, workspace), given)
                return True
            form.data = {**request.POST.dict(), "previewed": mark}
            return impact.touched(workspace.pk, self.affected(workspace.pk, given))

        outcome = form.attempt(preview_or_save)
        if outcome is True:
            return self.done(request, _("It is saved, and the gate uses it from now on."))
        button = _("Save") if outcome else _("Show what it touches")
        return self._page(
            request, form, title, button, outcome, remove_url=row and page_url(row, "remove")
        )

    def _page(
        self,
        request: HttpRequest,
        form: VerbForm,
        title: str,
        button: Any,
        touched: Any,
        **more: Any,
    ) -> HttpResponse:
        return self.show(
            request,
            "fragments/previewed.html",
            title,
            form=form,
            button=button,
            impact=touched,
            **more,
        )

    def _values(self, row: Any) -> dict[str, Any]:
        return {name: getattr(row, name) or None for name in self.declaration.model_fields}


@admin.register(Term)
class TermAdmin(NamingAdmin):
    form_class, declaration, identified_by = TermForm, terms.TermInput, ("term", "field")
    purpose = _("Which names mean one thing, and which things are kinds of another.")
    when_empty = _("No terms yet. Without them, values are compared as text.")
    list_display = ["term", "field", "other_names", "kind_of", "workspace"]
    ordering = ["field", "key", "pk"]
    search_fields = ["term", "aliases", "parents"]

    @admin.display(description=_("other names"))
    def other_names(self, row: Term) -> str:
        return ", ".join(row.aliases)

    @admin.display(description=_("a kind of"))
    def kind_of(self, row: Term) -> str:
        return ", ".join(row.parents)

    def affected(self, workspace_id: str, given: Any) -> dict[str, set[str]]:
        return terms.values_affected(workspace_id, [given.definition])

    def save_one(self, actor: Actor, given: Any) -> object:
        return terms.save_terms(actor, terms=[given])

    def remove_one(self, actor: Actor, **names: Any) -> object:
        return terms.remove_term(actor, **names)


@admin.register(Asset)
class AssetAdmin(NamingAdmin):
    form_class, declaration, identified_by = AssetForm, assets.AssetInput, ("equipment_id",)
    purpose = _("An agent that names the equipment gets the rest of its place filled in.")
    when_empty = _("No assets yet. Add one, or load your register from a spreadsheet.")
    list_display = ["equipment_id", *Asset.FILLS, "workspace"]
    ordering = ["key", "pk"]
    search_fields = ["equipment_id", *Asset.FILLS]

    def affected(self, workspace_id: str, given: Any) -> dict[str, set[str]]:
        return assets.values_affected(workspace_id, [given])

    def save_one(self, actor: Actor, given: Any) -> object:
        return assets.save_assets(actor, assets=[given])

    def remove_one(self, actor: Actor, **names: Any) -> object:
        return assets.remove_asset(actor, **names)
