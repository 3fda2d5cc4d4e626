"""The form on which a worker shares something, and says which machine it is about."""

from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from audit.console.forms import paragraph
from audit.refusals import InvalidInput
from fragments.conditions import fields
from fragments.conditions.validation import clean_conditions
from fragments.conditions.values import normalise
from fragments.lookup import situations
from fragments.models import Asset
from fragments.taxonomy import plain_choices
from metis_site.worker_pages.forms import ConsentForm
from retrieval.machines.search import search

MACHINES_OFFERED = 10
MACHINE = "equipment_id"


class OfferForm(ConsentForm):
    """Its Find button draws it again, with all that was typed and the machines that match."""

    account = paragraph(_("What do you do, and what tells you to?"), rows=5)
    work_as_imagined = paragraph(
        _("What does the procedure say? (optional)"), rows=2, required=False
    )
    category = forms.ChoiceField(
        label=_("Which is it most like? (optional)"),
        choices=[("", _("Not sure")), *plain_choices()],
        required=False,
    )
    equipment_id = forms.CharField(
        label=_("One machine"),
        help_text=_("Type its tag, or a few words about it."),
        required=False,
        max_length=fields.VALUE_LIMIT,
    )
    picked = forms.CharField(label=_("Which one?"), widget=forms.RadioSelect, required=False)
    equipment_family = forms.CharField(label=_("Kind of machine"), required=False)
    line = forms.CharField(label=_("Line"), required=False)
    product_family = forms.CharField(label=_("Product"), required=False)
    operating_mode = forms.CharField(label=_("When, such as start-up"), required=False)

    def __init__(self, request: HttpRequest, workspace_ids: list[str]) -> None:
        self.is_finding = "find" in request.POST
        super().__init__(request, bound=not self.is_finding)
        chosen = request.POST.get("workspace")
        self.workspace_ids = [chosen] if chosen in workspace_ids else workspace_ids
        self.sought = request.POST.get(MACHINE, "").replace("\0", "").strip()[: fields.VALUE_LIMIT]
        is_sought = bool(normalise(self.sought)) or (
            MACHINE in request.POST and (self.is_finding or "browsing" in request.POST)
        )
        matching = search(self.workspace_ids, self.sought)[: MACHINES_OFFERED + 1]
        found = list(matching) if is_sought else []
        self.has_more, self.found = len(found) > MACHINES_OFFERED, found[:MACHINES_OFFERED]
        self.exact = next((one for one in self.found if one.key == normalise(self.sought)), None)
        self.machines = {one.equipment_id: _described(one) for one in self.found}
        if normalise(self.sought) and not self.exact:
            self.machines[self.sought] = str(_("It is not listed. Keep what I typed."))
        self.fields["picked"].widget.choices = list(self.machines.items())

    def start_from(self, initial: dict[str, Any]) -> None:
        """Fill the boxes in, with what was typed before Find or else with these values."""
        self.initial = initial
        if self.is_finding:
            typed = self.request.POST
            self.initial = {**typed.dict(), "kept": typed.getlist("kept")}
            if self.exact:
                self.initial["picked"] = self.exact.equipment_id

    @property
    def where(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name in fields.NAMED]

    def clean(self) -> None:
        if MACHINE in self.cleaned_data:
            self._settle_machine()
        for name, value in self._context().items():
            try:
                clean_conditions({name: value})
            except ValueError:
                self.add_error(name, _("Give one short, plain name here, or leave it empty."))
        if MACHINE in (context := self._context()) and len(self.workspace_ids) == 1:
            try:
                situations.resolve(self.workspace_ids[0], context)
            except InvalidInput:
                said = _(
                    "The register has another kind or line for this machine. Leave those two "
                    "boxes empty, or choose another machine."
                )
                self.add_error(MACHINE, said)

    def _settle_machine(self) -> None:
        """Words of a search must not be kept as a machine's tag unless the worker says so."""
        if self.cleaned_data.get("picked") in self.machines:
            self.cleaned_data[MACHINE] = self.cleaned_data["picked"]
        elif self.exact:
            self.cleaned_data[MACHINE] = self.exact.equipment_id
        elif (
            normalise(self.sought)
            and self.sought != self.initial.get(MACHINE)
            and search(self.workspace_ids, "").exists()
        ):
            del self.cleaned_data[MACHINE]
            self.add_error("picked", _("Choose one of these, or search again."))

    def _context(self) -> dict[str, str]:
        # People type a dash in a box that does not apply.
        typed = {field.name: self.cleaned_data.get(field.name, "") for field in self.where}
        return {name: value for name, value in typed.items() if normalise(value)}

    def arguments(self) -> dict[str, Any]:
        chosen = ["category"] if self.cleaned_data.get("category") else []
        words = self.given("account", "work_as_imagined", "attribution", *chosen)
        return {**words, "context": self._context()}


def _described(machine: Asset) -> str:
    parts = (machine.equipment_id, machine.description or machine.equipment_family, machine.line)
    return " · ".join(filter(None, parts))
