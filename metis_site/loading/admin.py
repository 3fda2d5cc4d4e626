"""The upload page: choose a file, see what it would do, and then load it."""

from dataclasses import asdict
from itertools import islice
from typing import Any

from django import forms
from django.contrib import messages
from django.core import signing
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import urlencode
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import LinesField, VerbForm
from audit.doors.pages import ConsolePage, register_page
from audit.refusals import InvalidInput
from fragments.conditions import fields
from fragments.quorum.submission import report_waiting_changes
from metis_site.loading import jobs, kinds, loader, tables, uploads
from metis_site.loading.columns import MORE_CONTENT
from metis_site.loading.jobs import Layout
from metis_site.loading.rows import pairs

# The upload page's two forms: the file, and then how it is to be read.

ENCODINGS = {
    "": _("Unicode or Western European"),
    "utf-8": "UTF-8",
    "cp1252": _("Western European (Windows-1252)"),
    "cp1250": _("Central European (Windows-1250)"),
    "cp1251": _("Cyrillic (Windows-1251)"),
    "cp1253": _("Greek (Windows-1253)"),
    "cp1254": _("Turkish (Windows-1254)"),
    "cp1255": _("Hebrew (Windows-1255)"),
    "cp1256": _("Arabic (Windows-1256)"),
    "cp1257": _("Baltic (Windows-1257)"),
    "cp1258": _("Vietnamese (Windows-1258)"),
    "cp874": _("Thai (Windows-874)"),
    "cp932": _("Japanese (Shift JIS)"),
    "gb18030": _("Simplified Chinese (GB 18030)"),
    "cp950": _("Traditional Chinese (Big5)"),
    "cp949": _("Korean (Windows-949)"),
    "iso8859-2": _("Central European (ISO 8859-2)"),
    "cp850": _("Western European (DOS)"),
    "mac-roman": _("Western European (Mac)"),
}
_ORDERS = {
    "": _("As the whole column shows"),
    "day-first": _("Day first: 03/04 is 3 April"),
    "month-first": _("Month first: 03/04 is 4 March"),
}
_NO_MACHINE = {
    "": _("Refuse the file"),
    "skip": _("Leave them out"),
    "load": _("Load them, though they are served for every machine"),
}
_ANSWER = "="  # starts each answer, which tells "it replaces nothing" from no answer


def _encoding() -> forms.ChoiceField:
    return forms.ChoiceField(label=_("Encoding"), choices=ENCODINGS, required=False)


class PageText(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 24, "spellcheck": "false"})

    def to_python(self, value: Any) -> str:
        """A browser sends its own line ends, which are no correction."""
        return (super().to_python(value) or "").replace("\r\n", "\n")


class UploadForm(VerbForm):
    kind = forms.ChoiceField(label=_("What is in it"))
    file = forms.FileField(
        label=_("File"),
        help_text=_(
            "A workbook, CSV or JSON. Procedures can also be DOCX, PDF, Markdown or text, "
            "or a ZIP of them."
        ),
    )
    encoding = _encoding()
    documents = forms.FileField(
        label=_("Mapping file"),
        required=False,
        help_text=_("For documents: a table with the columns file, revision, site and so on."),
    )
    map = LinesField(
        label=_("Columns with other names"),
        help_text=_("One on each line, as content=Description. Or choose them in the preview."),
    )


class ReadingForm(forms.Form):
    """Has only the fields that apply to the file. It starts from the choices of its preview."""

    def __init__(
        self,
        asked: dict[str, Any],
        layout: Layout,
        questions: dict[str, list[str]],
        request: HttpRequest | None = None,
    ) -> None:
        self._before: dict[str, Any] = asked["choices"]
        self._questions = questions
        defaults = {f"default_{n}": v for n, v in self._before.get("defaults", {}).items()}
        super().__init__(
            request.POST if request else None,
            label_suffix="",
            prefix="read",
            initial=self._before | defaults,
        )
        for number, (name, alike) in enumerate(questions.items()):
            answers: list[tuple[str, Any]] = [("", _("Choose…"))]
            answers += [(_ANSWER + old, _("It replaces %(old)s") % {"old": old}) for old in alike]
            answers += [(_ANSWER, _("None: it is a new procedure"))]
            answer = self._before.get("replaces", {}).get(name)
            self._add(
                f"replaces_{number}",
                forms.ChoiceField,
                _("Which procedure does %(name)s replace?") % {"name": name},
                choices=answers,
                initial="" if answer is None else _ANSWER + answer,
            )
        kind, self.layout = kinds.kind_named(asked["kind"]), layout
        # There is always room for one more column of content.
        last = max((int(n[8:]) for n in layout.chosen if MORE_CONTENT.fullmatch(n)), default=1)
        more = [f"content_{n + 2}" for n in range(last) if "content" in kind.required]
        names = dict.fromkeys([*kind.required, *more, *kind.optional, *layout.chosen])
        self._names = list(names) if layout.samples else []
        columns = [("", _("Not loaded"))] + [
            (heading, f"{heading} ({', '.join(values[:3])})" if values else heading)
            for heading, values in layout.samples.items()
        ]
        for name in self._names:
            label = _("%(field)s (needed)") % {"field": name} if name in kind.required else name
            self._add(
                f"column_{name}",
                forms.ChoiceField,
                label,
                choices=columns,
                initial=layout.chosen.get(name),
            )
        if not layout.is_documents:
            self.fields["values"] = LinesField(
                label=_("Values with other names"),
                help_text=_("One on each line, as criticality:A=high."),
            )
        if len(layout.sheets) > 1:
            sheets = [("", _("The one that fits")), *((title, title) for title in layout.sheets)]
            self._add("sheet", forms.ChoiceField, _("Sheet"), choices=sheets)
        if not layout.sheets or layout.sheets[0] == "Table 1":  # a web page is text too
            self.fields["encoding"] = _encoding()
        if {"date", *fields.DATES}.intersection(kind.optional):
            self._add("dates", forms.ChoiceField, _("Order of dates"), choices=_ORDERS)
        if kind is kinds.Cases:
            about = _("Cases that name no machine")
            self._add("no_machine", forms.ChoiceField, about, choices=_NO_MACHINE)
        if layout.is_documents:
            for name in ("revision", *reversed(fields.IDENTITY)):
                self._add(f"default_{name}", forms.CharField, capfirst(name.replace("_", " ")))
            self._add(
                "skip_unreadable", forms.BooleanField, _("Leave out documents that cannot be read")
            )
        for at, (path, number, text) in enumerate(layout.pages):
            label = _("%(file)s, page %(number)s") % {"file": path, "number": number}
            self._add(f"page_{at}", PageText, label, initial=text, strip=False)

    def options(self) -> list[forms.BoundField]:
        return [one for one in self if not isinstance(one.field, PageText)]

    def pages(self) -> list[forms.BoundField]:
        return [one for one in self if isinstance(one.field, PageText)]

    @property
    def was_edited(self) -> bool:
        """Whether the request has a choice that its preview did not follow."""
        return any(name.startswith(f"{self.prefix}-") for name in self.data) and self.has_changed()

    def choices(self) -> dict[str, Any]:
        """The arguments of `Choices`. With another sheet or encoding, columns start afresh."""
        given, before = self.cleaned_data, self._before
        chosen = {n: given.get(n) or None for n in ("encoding", "sheet", "dates", "no_machine")}
        chosen["values"] = given.get("values", [])
        if any(chosen[n] != before.get(n) for n in ("encoding", "sheet")) and self._names:
            return chosen
        answers = ((name, given[f"replaces_{n}"]) for n, name in enumerate(self._questions))
        chosen["replaces"] = {name: one.removeprefix(_ANSWER) for name, one in answers if one}
        if self.layout.is_documents:
            filled = (name for name in given if name.startswith("default_") and given[name])
            chosen["defaults"] = {name.removeprefix("default_"): given[name] for name in filled}
            chosen["skip_unreadable"] = given["skip_unreadable"]
            corrections = chosen["corrections"] = before.get("corrections", {})
            for at, (path, number, text) in enumerate(self.layout.pages):
                if self.add_prefix(f"page_{at}") in self.data and given[f"page_{at}"] != text:
                    corrections.setdefault(path, {})[str(number)] = given[f"page_{at}"].strip()
        elif self._names:
            columns = ((name, given[f"column_{name}"]) for name in self._names)
            chosen["renamed"] = {name: heading for name, heading in columns if heading}
            chosen["ignored"] = list(self.layout.samples)
        return before | chosen

    def _add(self, name: str, kind: type[forms.Field], label: Any, **options: Any) -> None:
        self.fields[name] = kind(label=label, required=False, **options)


# The page itself.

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
        renamed = pairs(chosen["map"], "map", "FIELD=COLUMN")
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
            reading = ReadingForm(asked, outcome.layout, questions)
            return self._page(
                **shown,
                impact=outcome.touched,
                reports=summary and summary.changes,
                reading=reading,
                pages=list(zip(reading.pages(), outcome.pictures, strict=True)),
                ticket=self._signed([asked, asdict(outcome.layout), questions, outcome.overwrites]),
            )
        if summary is None:
            messages.error(self.request, outcome.refusal)
            return redirect(self.request.path)
        said = _("Loaded: %(created)s new, %(updated)s updated, %(queued)s queued.")
        messages.success(self.request, said % dict(summary))
        if summary.changes and not summary.updated:
            return report_waiting_changes(self.request, summary.changes)
        if summary.changes:
            report_waiting_changes(
                self.request, summary.changes
            )  # but stay, to show what was overwritten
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
        form.keep_workspace()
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
