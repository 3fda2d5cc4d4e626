"""The upload page: choose a file, see what it would do, and then load it."""

from dataclasses import asdict
from itertools import islice
from typing import Any

from django.contrib import messages
from django.core import signing
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.plain_pages import ConsolePage, register_page
from audit.refusals import InvalidInput
from fragments.admin.waiting import say_what_waits
from metis_site.loading import jobs, kinds, loader, tables, uploads
from metis_site.loading.choices import pairs
from metis_site.loading.forms import ReadingForm, UploadForm

_STAGES = {
    "": _("Opening the file"),
    "documents read": _("Documents read"),
    "rows read": _("Rows read"),
    "rows checked": _("Rows checked"),
    "rows compared": _("Rows compared with what is stored"),
    "rows saved": _("Rows saved"),
}


@register_page
class UploadPage(ConsolePage):
    """Between steps, the page carries what was asked, signed for the person who asked it."""

    name, route, title = "upload", "metis_site/upload/", _("Load a file")
    seen_by = tuple({kind.role for kind in kinds.KINDS.values()})

    def get(self, request: HttpRequest) -> HttpResponse:
        if "job" not in request.GET:
            return self._page()
        job = self._unsigned(request.GET["job"])
        self._actor(job["workspace"]).require(kinds.KINDS[job["kind"]].role)
        if isinstance(state := jobs.state_of(job["job"]), jobs.Outcome):
            return self._finish(state)
        what, done, total = state
        page = self.show(
            "loading/progress.html", job=job, stage=_STAGES[what], done=done, total=total
        )
        page["Refresh"] = "2"
        return page

    def post(self, request: HttpRequest) -> HttpResponse:
        if ticket := request.POST.get("previewed") or request.POST.get("held"):
            asked, layout, questions, digest = self._unsigned(ticket)
            reading = ReadingForm(asked, jobs.Layout(**layout), questions, request)
            if "previewed" in request.POST and not reading.was_edited:
                return self._run(asked | {"seen": digest, "token": uploads.claim(asked["token"])})
            if "previewed" in request.POST:
                said = _("Nothing is loaded yet. You changed how it is read, so check it again.")
                messages.warning(request, said)
            if reading.is_valid():
                asked["choices"] = reading.choices()
            return self._run(asked)
        form = self._upload_form(bound=True)
        asked = form.attempt(lambda: self._hold(**form.cleaned_data))
        return self._run(asked) if asked else self._page(form=form)

    def _hold(self, **chosen: Any) -> dict[str, Any]:
        file, listing = chosen["file"], chosen["documents"]
        limits = {"file": loader.size_limit(chosen["kind"]), "documents": tables.FILE_LIMIT}
        for name, most in limits.items():
            if chosen[name] and chosen[name].size > most:
                raise InvalidInput(f"is too large; the limit is {most // 10**6} MB.", field=name)
        renamed = pairs(chosen["map"], "map", "COLUMN")
        return {
            "workspace": chosen["workspace"].pk,
            "kind": chosen["kind"],
            "name": file.name,
            "token": uploads.keep(file.chunks()),
            "listing": [listing.name, uploads.keep(listing.chunks())] if listing else ["", ""],
            "choices": {"renamed": renamed, "encoding": chosen["encoding"] or None},
        }

    def _run(self, asked: dict[str, Any]) -> HttpResponse:
        job = jobs.Load(self._actor(asked["workspace"]), asked)
        if job.is_quick:
            return self._finish(job.run())
        about = {name: asked[name] for name in ("workspace", "kind", "name")}
        ticket = self._signed(about | {"job": job.start(), "is_loading": "seen" in asked})
        return redirect(f"{self.request.path}?{urlencode({'job': ticket})}")

    def _finish(self, outcome: jobs.Outcome) -> HttpResponse:
        asked, summary = outcome.asked, outcome.summary
        shown = {"name": asked["name"], "outcome": outcome, "summary": summary}
        if "seen" not in asked:
            questions = dict(islice(summary.questions.items(), jobs.SHOWN)) if summary else {}
            return self._page(
                **shown,
                impact=outcome.touched,
                reports=summary and summary.changes,
                reading=ReadingForm(asked, outcome.layout, questions),
                ticket=self._signed([asked, asdict(outcome.layout), questions, outcome.overwrites]),
            )
        if summary is None:
            messages.error(self.request, outcome.refusal)
            return redirect(self.request.path)
        said = _("Loaded: %(created)s new, %(updated)s updated, %(queued)s queued.")
        messages.success(self.request, said % dict(summary))
        if summary.changes and not summary.updated:
            return say_what_waits(self.request, summary.changes)
        if summary.changes:
            say_what_waits(self.request, summary.changes)  # but stay, to show what was overwritten
        return self._page(**shown) if summary.differences else redirect(self.request.path)

    def _page(self, **shown: Any) -> HttpResponse:
        shown = {"form": self._upload_form(bound=False), "kinds": self._offered()} | shown
        return self.show("loading/upload.html", **shown)

    def _offered(self) -> list[str]:
        return [
            n for n, kind in kinds.KINDS.items() if scope.workspace_ids(self.request, kind.role)
        ]

    def _upload_form(self, *, bound: bool) -> UploadForm:
        form = UploadForm(self.request, bound=bound, files=self.request.FILES if bound else None)
        form.choose_workspace(scope.workspaces(self.request, *self.seen_by))
        form.fields["kind"].choices = [(name, name.capitalize()) for name in self._offered()]  # type: ignore[attr-defined]
        return form

    def _actor(self, workspace_id: str) -> Any:
        mine = scope.workspaces(self.request, *self.seen_by)
        return scope.actor_in(self.request, get_object_or_404(mine, pk=workspace_id))

    def _signed(self, value: object) -> str:
        return signing.dumps(value, salt=f"upload by {self.request.user.pk}", compress=True)

    def _unsigned(self, ticket: str) -> Any:
        try:
            return signing.loads(ticket, salt=f"upload by {self.request.user.pk}")
        except signing.BadSignature:
            raise PermissionDenied from None
