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
    """Has only the fields that apply to the file. It is posted with the layout that it showed."""

    def __init__(
        self, kind_name: str, layout: Layout, request: HttpRequest | None = None, **options: Any
    ) -> None:
        super().__init__(
            request.POST if request else None, label_suffix="", prefix="read", **options
        )
        kind, self.layout = kinds.kind_named(kind_name), layout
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
        if layout.is_documents:
            for name in ("revision", *reversed(fields.IDENTITY)):
                self._add(f"default_{name}", forms.CharField, capfirst(name.replace("_", " ")))
            self._add(
                "skip_unreadable", forms.BooleanField, _("Leave out documents that cannot be read")
            )

    @classmethod
    def showing(cls, kind_name: str, layout: Layout, choices: dict[str, Any]) -> "ReadingForm":
        defaults = {f"default_{name}": value for name, value in choices.get("defaults", {}).items()}
        return cls(kind_name, layout, initial=choices | defaults)

    def choices(self, before: dict[str, Any]) -> dict[str, Any]:
        """The arguments of `Choices`. With another sheet or encoding, columns start afresh."""
        given = self.cleaned_data
        chosen = {name: given.get(name) or None for name in ("encoding", "sheet", "dates")}
        if self.layout.is_documents:
            defaults = {
                n.removeprefix("default_"): v
                for n, v in given.items()
                if v and n.startswith("default_")
            }
            return (
                before
                | chosen
                | {"defaults": defaults, "skip_unreadable": given["skip_unreadable"]}
            )
        if not self._names or any(
            chosen[name] != before.get(name) for name in ("encoding", "sheet")
        ):
            return chosen
        renamed = {name: given[f"column_{name}"] for name in self._names if given[f"column_{name}"]}
        return chosen | {"renamed": renamed, "ignored": list(self.layout.samples)}

    def _add(self, name: str, kind: type[forms.Field], label: Any, **options: Any) -> None:
        self.fields[name] = kind(label=label, required=False, **options)
