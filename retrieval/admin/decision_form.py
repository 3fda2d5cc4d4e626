"""The form on which a quality lead decides an escalation."""

from contextlib import suppress
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from audit.console.forms import FreshChoice, VerbForm, paragraph
from audit.models import Policy
from audit.people.actors import Actor
from audit.refusals import Refusal
from retrieval import deciding, escalations
from retrieval.handover.presentation import Presentation
from retrieval.models import Applicability, Escalation, WorkAction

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
        initial = {"through": shown.through, "until_review_date": not escalation.holds_work}
        super().__init__(request, initial=initial)
        # The browser asks for it on the spot. "None of these applies" needs none, and skips that.
        self.fields["rationale"].widget.attrs["required"] = True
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
        if said.get("action") == WorkAction.STOP:
            for ref in self.refs:  # a fragment that has changed meanwhile must not block a stop
                self.errors.pop(ref, None)
        if said.get("none_apply") and (applying := self._marked(Applicability.APPLIES)):
            self.add_error(applying[0], _("You marked this as applying, but chose none of these."))
        elif said.get("none_apply") and not said.get("rationale"):
            said["rationale"] = str(_("None of this guidance applies here."))

    def decide(self, lead: Actor) -> escalations.EscalationStatus:
        applying = self._marked(Applicability.APPLIES)
        referred = self._marked(Applicability.REFER_TO_REVIEW)
        given = self.given("through", "action", "rationale")
        # These widen a "does not apply", which a stop is not. The box may be ticked from the start.
        can_widen = given["action"] != WorkAction.STOP and len(applying) < len(self.refs)
        wider = {
            name: self.cleaned_data[name] and can_widen for name in _WIDENING if name in self.fields
        }
        if applying:
            given |= {"outcome": Applicability.APPLIES, "fragments": applying}
            given["also_refer"] = referred
        else:
            outcome = Applicability.REFER_TO_REVIEW if referred else Applicability.DOES_NOT_APPLY
            given |= {"outcome": outcome, "fragments": referred}
        if given["action"] == WorkAction.STOP:
            with suppress(Refusal):  # with no signature the stop still holds, and the page says so
                lead = self.signed(lead) if applying else lead
        else:
            lead = self.signed(lead)
        arguments: dict[str, Any] = given | wider
        return deciding.decide(lead, task_id=self.escalation.ref, **arguments)

    def _marked(self, outcome: Applicability) -> list[str]:
        return [ref for ref in self.refs if self.cleaned_data.get(ref) == outcome]


class LiftForm(VerbForm):
    reason = paragraph(_("Your reason"), rows=2)

    def __init__(self, request: HttpRequest, workspace_id: str, *, lifts_a_stop: bool) -> None:
        super().__init__(request)
        self.fields["reason"].required = lifts_a_stop
        if lifts_a_stop and Policy.of(workspace_id).signed_decisions_only:
            self.ask_for_signature(_("Lifting a stop must be signed."))
