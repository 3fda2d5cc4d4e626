"""The upload page: choose a file, see what it would do, and then load it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core import signing
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.forms import LinesField, VerbForm
from audit.console.plain_pages import ConsolePage, register_page
from fragments.admin.waiting import say_what_waits
from fragments.lookup import impact
from metis_site.loading import kinds, loader, uploads
from metis_site.loading.columns import renamings
from metis_site.loading.reading import FILE_LIMIT
from retrieval.scenarios import previews

ERRORS_SHOWN = 200


class UploadForm(VerbForm):
    kind = forms.ChoiceField(label=_("What is in it"))
    file = forms.FileField(
        label=_("File"),
        help_text=_(
            "CSV, TSV, XLSX, JSON or JSON Lines. A procedure can also be Markdown or text."
        ),
    )
    map = LinesField(
        label=_("Columns with other names"),
        help_text=_("One on each line, as content=Description."),
    )


@register_page
class UploadPage(ConsolePage):
    name, route, title = "upload", "metis_site/upload/", _("Load a file")
    seen_by = tuple({kind.role for kind in kinds.KINDS.values()})

    def post(self, request: HttpRequest) -> HttpResponse:
        return self._load(request) if "previewed" in request.POST else self.get(request)

    def get(self, request: HttpRequest) -> HttpResponse:
        offered = [
            name for name, kind in kinds.KINDS.items() if scope.workspace_ids(request, kind.role)
        ]
        form = UploadForm(request, files=request.FILES or None)
        form.choose_workspace(scope.workspaces(request, *self.seen_by))
        form.fields["kind"].choices = [(name, name.capitalize()) for name in offered]  # type: ignore[attr-defined]
        preview = form.attempt(lambda: self._preview(request, **form.cleaned_data)) or {}
        return self.show("loading/upload.html", form=form, kinds=offered, **preview)

    def _preview(self, request: HttpRequest, **chosen: Any) -> dict[str, Any]:
        workspace, name, data = (
            chosen["workspace"],
            chosen["file"].name,
            chosen["file"].read(FILE_LIMIT + 1),
        )
        asked = {"kind_name": chosen["kind"], "name": name, "renamed": renamings(chosen["map"])}
        planned = loader.plan(scope.actor_in(request, workspace), data=data, **asked)
        affected = planned.kind.affected(planned.to_save)
        ticket = planned.to_save and signing.dumps(
            [workspace.pk, uploads.keep(data), asked], salt=self._salt(request)
        )
        return {
            "name": name,
            "plan": planned,
            "errors": planned.summary.errors[:ERRORS_SHOWN],
            "impact": affected and impact.touched(workspace.pk, affected),
            "scenarios": previews.of_loading(workspace.pk, planned.to_save),
            "reports": planned.summary.changes,
            "ticket": ticket,
        }

    def _load(self, request: HttpRequest) -> HttpResponse:
        try:
            workspace_id, token, asked = signing.loads(
                request.POST["previewed"], salt=self._salt(request)
            )
        except signing.BadSignature:
            raise PermissionDenied from None
        actor = scope.actor_in(
            request, get_object_or_404(scope.workspaces(request, *self.seen_by), pk=workspace_id)
        )
        result = loader.carry_out(loader.plan(actor, data=uploads.take(token), **asked))
        if result.loaded:
            said = _("Loaded: %(created)s new, %(updated)s updated, %(queued)s queued.")
            messages.success(request, said % result.as_json())
            if result.changes:
                return say_what_waits(request, result.changes)
        else:
            messages.error(
                request, _("Nothing was loaded: the workspace has changed. Preview it again.")
            )
        return redirect(request.path)

    def _salt(self, request: HttpRequest) -> str:
        return f"upload by {request.user.pk}"
