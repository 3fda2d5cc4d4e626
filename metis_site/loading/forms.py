"""The upload page's two forms: the file, and then how it is to be read."""

from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from audit.console.forms import LinesField, VerbForm
from fragments.conditions import fields
from metis_site.loading import kinds
from metis_site.loading.jobs import Layout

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
        self._names = (
            list(dict.fromkeys([*kind.required, *kind.optional, *layout.chosen]))
            if layout.samples
            else []
        )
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

    @property
    def was_edited(self) -> bool:
        """Whether the request has a choice that its preview did not follow."""
        return any(name.startswith(f"{self.prefix}-") for name in self.data) and self.has_changed()

    def choices(self) -> dict[str, Any]:
        """The arguments of `Choices`. With another sheet or encoding, columns start afresh."""
        given, before = self.cleaned_data, self._before
        chosen = {n: given.get(n) or None for n in ("encoding", "sheet", "dates", "no_machine")}
        if any(chosen[n] != before.get(n) for n in ("encoding", "sheet")) and self._names:
            return chosen
        answers = ((name, given[f"replaces_{n}"]) for n, name in enumerate(self._questions))
        chosen["replaces"] = {name: one.removeprefix(_ANSWER) for name, one in answers if one}
        if self.layout.is_documents:
            filled = (name for name in given if name.startswith("default_") and given[name])
            chosen["defaults"] = {name.removeprefix("default_"): given[name] for name in filled}
            chosen["skip_unreadable"] = given["skip_unreadable"]
        elif self._names:
            columns = ((name, given[f"column_{name}"]) for name in self._names)
            chosen["renamed"] = {name: heading for name, heading in columns if heading}
            chosen["ignored"] = list(self.layout.samples)
        return before | chosen

    def _add(self, name: str, kind: type[forms.Field], label: Any, **options: Any) -> None:
        self.fields[name] = kind(label=label, required=False, **options)
