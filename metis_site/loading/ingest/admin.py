"""Console pages for the sources that push records. A mapping can be tried before it is saved."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from audit.doors import history, scope
from audit.doors.files import REQUEST_LIMIT, parse_json
from audit.doors.forms import LinesField, VerbForm, paragraph
from audit.doors.pages import ConsoleAdmin, page_url
from audit.doors.verbs import parse
from audit.people.roles import Role
from audit.refusals import InvalidInput, Refusal
from metis_site.loading.ingest import sources
from metis_site.loading.ingest.mapping import SourceMapping
from metis_site.loading.ingest.models import IngestSource, Target

RECORDS_SHOWN = 20


class TemplatesField(forms.CharField):
    """A mapping's fields, typed as `name = template`. A name that is repeated gains a line."""

    widget = forms.Textarea({"rows": 7, "spellcheck": "false"})

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        lines = ((name, line) for name, text in value.items() for line in text.splitlines())
        return "\n".join(f"{name} = {line}" for name, line in lines if line.strip())

    def clean(self, value: Any) -> dict[str, str]:
        lines: dict[str, list[str]] = {}
        for line in filter(str.strip, super().clean(value).splitlines()):
            name, _equals, template = (part.strip() for part in line.partition("="))
            if not (name and template):
                raise forms.ValidationError(_("Write “%s” as a name, = and a path.") % line[:60])
            lines.setdefault(name, []).append(template)
        return {name: "\n".join(some) for name, some in lines.items()}


class SourceForm(VerbForm):
    source = forms.CharField(
        label=_("Name"), help_text=_("Such as cmms. It ends the source's URL.")
    )
    kind = forms.ChoiceField(label=_("Its records become"), choices=Target.choices)
    records = forms.CharField(
        label=_("Where the records are"),
        required=False,
        help_text=_("A JSONPath, such as $.workOrders. Empty means the whole body."),
    )
    filter = forms.CharField(
        label=_("Filter"),
        required=False,
        help_text=_("Such as @.status == 'CLOSED'. Other records are left out."),
    )
    templates = TemplatesField(
        label=_("Fields"),
        help_text=_(
            "One on each line, such as id = $.wonum or content = Remedy: {$.remedy}. Cases need id "
            "and content, and may have date and work_type. Observations need id, worker and "
            "work_as_done. Both may have context fields, such as equipment_id."
        ),
    )
    optional = LinesField(
        label=_("Context fields that a record may lack"),
        help_text=_("One on each line. A record with no equipment is about every machine."),
    )
    sample = paragraph(
        _("Sample"),
        rows=7,
        required=False,
        max_length=REQUEST_LIMIT,
        help_text=_("Paste JSON such as the source would push. It is not kept."),
    )

    def mapping(self) -> SourceMapping:
        given = self.given("kind", "records", "filter", "optional")
        return parse(SourceMapping, given | {"fields": self.cleaned_data["templates"]})

    def refuse(self, refusal: Refusal) -> None:
        """A form has its own `fields`, so the mapping's go by another name here."""
        argument, _dot, name = refusal.field.partition(".")
        if argument == "fields":
            self.add_error("templates", f"{name or _('This')} {refusal.problem}")
        else:
            super().refuse(refusal)


@admin.register(IngestSource)
class SourceAdmin(ConsoleAdmin):
    seen_by, added_by = sources.SEEN_BY, (Role.ADMIN,)
    actions_on_one = ("remove",)
    purpose = _(
        "The systems, such as a CMMS, that push past cases or observations in their own JSON."
    )
    when_empty = _("No sources yet. An admin adds one, and can try its mapping on a sample.")
    search_fields = ["name"]
    list_display = ["name", "kind", "filter"]
    ordering = ["name", "pk"]

    def add(self, request: HttpRequest) -> HttpResponse:
        form = SourceForm(request)
        form.keep_workspace()
        return self._edit(request, form, _("Add a record source"), may_change=True)

    def detail(self, request: HttpRequest, row: IngestSource) -> HttpResponse:
        stored = {name: getattr(row, name) for name in SourceMapping.model_fields}
        form = SourceForm(request, initial={"source": row.name, "templates": row.fields, **stored})
        form.fields["source"].disabled = True
        form.refuse_if_stale()
        return self._edit(
            request,
            form,
            row.name,
            row,
            may_change=scope.holds(request, row.workspace_id, Role.ADMIN),
            url=f"{settings.METIS_BASE_URL}/v1/workspaces/{row.workspace_id}/ingest/{row.name}",
            role=Role.RECORDS if row.kind == Target.CASES else Role.CAPTURE,
            history=history.moments(row, *SourceMapping.model_fields),
            remove_url=page_url(row, "remove"),
        )

    def remove(self, request: HttpRequest, row: IngestSource) -> HttpResponse:
        self.require(request, row, Role.ADMIN)
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        if form.attempt(lambda: sources.remove_source(actor, source=row.name)):
            return self.done(request, _("It is removed."))
        title = _("Remove %(name)s?") % {"name": row.name}
        intro = _("Its pushes are refused from now on. What it has sent is kept.")
        return self.show_form(request, form, title, _("Remove it"), intro=intro, is_drastic=True)

    def _edit(
        self, request: HttpRequest, form: SourceForm, title: Any, row: Any = None, **context: Any
    ) -> HttpResponse:
        def try_or_save() -> sources.Trial | sources.Source:
            actor = scope.actor_in(
                request, row.workspace if row else form.cleaned_data["workspace"]
            )
            given = {"source": form.cleaned_data["source"], "mapping": form.mapping()}
            if "save" in request.POST:
                return sources.save_source(actor, **given, replace=row is not None)
            if not (sample := form.cleaned_data["sample"]):
                raise InvalidInput(
                    "is empty; paste some JSON to try the mapping on.", field="sample"
                )
            return sources.try_source(actor, **given, sample=parse_json(sample, "The sample"))

        outcome = form.attempt(try_or_save)
        if isinstance(outcome, sources.Source):
            workspace = row.workspace if row else form.cleaned_data["workspace"]
            saved = sources.find(scope.actor_in(request, workspace), outcome.source)
            return self.done(request, _("It is saved."), saved)
        context |= {"form": form, "trial": outcome, "first": f":{RECORDS_SHOWN}"}
        return self.show(request, "loading/source.html", title, **context)
