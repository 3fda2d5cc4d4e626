"""The form on which a quality lead decides an escalation."""

from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from audit.console.forms import FreshChoice, VerbForm, paragraph
from audit.models import Policy
from audit.people.actors import Actor
from retrieval import deciding, escalations, rulings
from retrieval.handover.presentation import Presentation
from retrieval.models import Applicability, Escalation, Ruling, WorkAction

_WIDENING = ("any_value", "until_review_date")


class DecisionForm(VerbForm):
    """Its buttons send `action` or `none_apply`. A fragment with no answer does not apply."""

    through = forms.IntegerField(widget=forms.HiddenInput)
    action = forms.ChoiceField(choices=WorkAction.choices, required=False)
    none_apply = forms.BooleanField(required=False)
    rationale = paragraph(
        _("Your reason"), rows=2, required=False, help_text=_("The waiting agents are given it.")
    )
    any_value = forms.BooleanField(
        label=_("Whatever the value of what differed"),
        help_text=_("For guidance that does not apply. Otherwise you are asked about each value."),
        required=False,
    )
    until_review_date = forms.BooleanField(
        label=_("Do not ask again before its review date"), required=False
    )

    def __init__(self, request: HttpRequest, escalation: Escalation, shown: Presentation) -> None:
        super().__init__(request, initial={"through": shown.through})
        self.escalation, self.policy = escalation, Policy.of(escalation.workspace_id)
        self.refs = [item.fragment.ref for item in shown.items]
        changed = _("It changed after you opened this page, and can no longer apply.")
        for item in shown.items:
            self.fields[item.fragment.ref] = forms.ChoiceField(
                label=_("In these situations"),
                widget=FreshChoice,
                required=False,
                error_messages={"invalid_choice": changed},
                choices=[
                    choice
                    for choice in Applicability.choices
                    if item.may_apply or choice[0] != Applicability.APPLIES
                ],
            )
        if escalation.is_high_risk or not any(item.is_near_miss for item in shown.items):
            for name in _WIDENING:
                del self.fields[name]
        if self.policy.signed_decisions_only:
            self.ask_for_signature(_("A decision must be signed. A plain stop needs no password."))

    def clean(self) -> None:
        said = self.cleaned_data
        if said.get("none_apply") and (applying := self._marked(Applicability.APPLIES)):
            self.add_error(applying[0], _("You marked this as applying, but chose none of these."))
        elif said.get("none_apply") and not said.get("rationale"):
            said["rationale"] = str(_("None of this guidance applies here."))

    def decide(self, lead: Actor) -> escalations.EscalationStatus:
        applying = self._marked(Applicability.APPLIES)
        referred = self._marked(Applicability.REFER_TO_REVIEW)
        given = self.given("through", "action", "rationale")
        wider = {name: True for name in _WIDENING if self.cleaned_data.get(name)}
        if applying:
            given |= {"outcome": Applicability.APPLIES, "fragments": applying}
            given["also_refer"] = referred
        else:
            outcome = Applicability.REFER_TO_REVIEW if referred else Applicability.DOES_NOT_APPLY
            given |= {"outcome": outcome, "fragments": referred}
        if deciding.needs_signature(
            self.policy, given["outcome"], given["action"], is_wider=bool(wider)
        ):
            lead = self.signed(lead)
        arguments: dict[str, Any] = given | wider
        return deciding.decide(lead, task_id=self.escalation.ref, **arguments)

    def _marked(self, outcome: Applicability) -> list[str]:
        return [ref for ref in self.refs if self.cleaned_data.get(ref) == outcome]


class LiftForm(VerbForm):
    reason = paragraph(_("Your reason"), rows=2, required=False)

    def __init__(self, request: HttpRequest, workspace_id: str, lifted: list[Ruling]) -> None:
        super().__init__(request)
        if rulings.needs_signature(workspace_id, lifted):
            self.ask_for_signature(_("Lifting a stop must be signed."))
