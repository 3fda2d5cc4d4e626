"""The vote form: a verdict, the terms of an approval, the reasons, and a signature."""

from datetime import date
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from audit.doors.forms import Column, FreshChoice, Row, RowsField, VerbForm, day, paragraph
from audit.people import signatures
from audit.refusals import Refusal
from fragments.admin.condition_editor import ConditionsField
from fragments.admin.pickers import PredecessorField
from fragments.conditions import fields
from fragments.states import Layer
from fragments.taxonomy import described_choices
from review.approval import overlaps, proposals
from review.models import Outcome, Review

AS_IT_STANDS, ON_TERMS = "as_it_stands", "on_terms"
TOGETHER = "together"
_TERMS = ("conditions", "use_constraints", "supersedes", "review_date", *fields.DATES)
_OVERLAP = ("overlap", "overlap_shown")

DIMENSIONS = {
    "fidelity": _("Is it true to the worker?"),
    "operational_relevance": _("Does it matter to the work?"),
    "normative_alignment": _("Does it fit our rules and values?"),
    "risk": _("Is the risk acceptable?"),
}
_ASSESSMENTS = [
    ("", _("Not assessed")),
    ("yes", _("Yes")),
    ("unsure", _("Unsure")),
    ("no", _("No")),
]
OBJECTIONS = [
    (Outcome.HELD, _("Hold: out of use until someone looks again")),
    (Outcome.RE_ELICIT, _("Send back: out of use while the worker is asked again")),
    (Outcome.REJECTED, _("Reject")),
]


class ConstraintsField(RowsField):
    add_label = _("Add a constraint")
    columns = (
        Column("text", _("Constraint")),
        Column(
            "check",
            _("Who checks"),
            {"": _("The agent keeps to it"), "person": _("A person checks")},
        ),
    )

    def to_python(self, value: Any) -> list[dict[str, Any]]:
        return [
            {"text": r["text"], "needs_human_check": r["check"] == "person"}
            for r in value or []
            if r["text"]
        ]

    def prepare_value(self, value: Any) -> list[Row]:
        return [{"check": "person" if r.get("needs_human_check") else "", **r} for r in value or []]


class VoteForm(VerbForm):
    unseen: overlaps.Overlaps | None = None  # of the terms as they were typed

    seen = forms.CharField(widget=forms.HiddenInput)
    seen_revision = forms.IntegerField(widget=forms.HiddenInput)
    verdict = forms.ChoiceField(label=_("Your vote"), widget=FreshChoice)

    layer = forms.ChoiceField(
        label=_("Layer"),
        required=False,
        widget=forms.RadioSelect,
        choices=[
            (Layer.ADVISORY.value, _("Advisory: guidance under conditions")),
            (Layer.CONTROLLED.value, _("Controlled: a formal instruction")),
        ],
    )
    change_control = forms.CharField(
        label=_("Change-control reference"),
        required=False,
        help_text=_("Needed for Controlled, and to replace what is Controlled."),
    )
    conditions = ConditionsField(
        label=_("Conditions"),
        help_text=_("Repeat a field to allow any of its values."),
    )
    use_constraints = ConstraintsField(label=_("Use constraints"))
    near_miss_escalates = forms.BooleanField(
        label=_("A near miss goes to a person"),
        required=False,
        help_text=_("Clear this if, outside its conditions, it simply does not apply."),
    )
    review_date = day(_("Review date"), help_text=_("Only if earlier than the policy's."))

    title = forms.CharField(
        label=_("Title"), required=False, help_text=_("Any agent can list it: keep the advice out.")
    )
    category = forms.ChoiceField(label=_("Category"), choices=described_choices, required=False)
    account = paragraph(
        _("Account"), required=False, help_text=_("New wording goes back to the worker to confirm.")
    )
    valid_from = day(_("Valid from"))
    valid_until = day(_("Valid until"))
    supersedes = PredecessorField(label=_("The fragment it replaces"))

    overlap_shown = forms.CharField(widget=forms.HiddenInput, required=False)
    overlap = forms.ChoiceField(
        label=_("It could be served together with guidance in use, listed above"),
        widget=FreshChoice,
        required=False,
    )

    summary = paragraph(
        _("Your reason"),
        help_text=_("The worker can read it. If you send this back, it is your question to them."),
    )
    note_to_objectors = paragraph(
        _("A note for those who objected (optional)"),
        rows=2,
        required=False,
        help_text=_("They read only this and the outcome. Do not quote or name the worker."),
    )

    def __init__(self, request: HttpRequest, review: Review, **options: Any) -> None:
        self.base = proposals.starting_point(review.fragment, review)
        super().__init__(
            request, initial=self._opening(review) | options.pop("initial", {}), **options
        )
        self.workspace_id = review.workspace_id
        self.ask_for_signature(
            _("Signing records your name, the time, and that you approve these terms.")
        )
        verdict: Any = self.fields["verdict"]
        approvals = [(ON_TERMS, _("Approve, on the terms below"))]
        if review.proposal:
            approvals = [
                (AS_IT_STANDS, _("Approve the proposal as it stands")),
                (ON_TERMS, _("Amend it and approve. Amending voids the earlier approvals")),
            ]
        has_a_worker = not review.fragment.endogenous
        objections = [one for one in OBJECTIONS if has_a_worker or one[0] != Outcome.RE_ELICIT]
        verdict.choices = approvals + objections
        for name, label in DIMENSIONS.items():
            self.fields[name] = forms.ChoiceField(label=label, choices=_ASSESSMENTS, required=False)
        if not has_a_worker:
            self.fields["fidelity"].label = _("Is it true to the cases?")
            self.fields["account"].help_text = ""
        self.fields["risk"].help_text = _("Safety, quality, compliance, fairness, surveillance.")

        self._offer(self.data.get("overlap_shown", "").split()[: overlaps.LISTED])

    def clean_conditions(self) -> dict[str, Any]:
        editor: Any = self.fields["conditions"]
        is_amending = self.cleaned_data.get("verdict") == ON_TERMS
        if is_amending and editor.has_unseen_reading(self.data, "conditions"):
            said = _("Check how the gate will read these rows, and then cast your vote again.")
            raise forms.ValidationError(said)
        typed: dict[str, Any] = self.cleaned_data["conditions"]
        return typed

    def clean(self) -> None:
        """A slip in terms that the verdict hides must not stand in the way of a hold."""
        if self.cleaned_data.get("verdict") != ON_TERMS:
            for name in _TERMS:
                self.errors.pop(name, None)

    def show_overlaps(self, refs: list[str]) -> None:
        """An answer stands only for the very list that it was given on."""
        if self.is_bound and self.data.get("overlap_shown", "").split() != refs:
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["overlap"], self.data["overlap_shown"] = "", " ".join(refs)
        self.initial["overlap_shown"] = " ".join(refs)
        self._offer(refs)

    def _offer(self, refs: list[str]) -> None:
        field: Any = self.fields["overlap"]
        field.choices = [
            (TOGETHER, _("I have read them, and they do not contradict it")),
            *((r, _("It supersedes %s, and any others do not contradict it") % r) for r in refs),
        ]

    @property
    def approves(self) -> bool:
        return self.cleaned_data["verdict"] in (AS_IT_STANDS, ON_TERMS)

    def refuse(self, refusal: Refusal) -> None:
        if isinstance(refusal, overlaps.UnseenOverlap):
            self.unseen = refusal.overlaps
            self.add_error("overlap", _("Read the guidance that it overlaps, and then choose one."))
        else:
            super().refuse(refusal)

    @property
    def dimensions(self) -> list[forms.BoundField]:
        return [self[name] for name in DIMENSIONS]

    def worth_keeping(self) -> dict[str, Any]:
        """What was typed, for a fresh form. The verdict must be given anew."""
        typed = {"summary", "note_to_objectors", *DIMENSIONS}
        if self.cleaned_data["verdict"] == ON_TERMS:
            given_anew = {"seen", "seen_revision", "verdict", *signatures.FIELDS, *_OVERLAP}
            typed = set(self.fields) - given_anew
        return {name: self.cleaned_data[name] for name in typed}

    def arguments(self) -> dict[str, Any]:
        """The arguments for `voting.cast`. Inputs that the chosen verdict hides are ignored."""
        data = self.cleaned_data
        assessed = {name: data[name] for name in DIMENSIONS if data[name]}
        vote = self.given("summary", "note_to_objectors", "seen")
        vote["dimension_assessments"] = assessed
        if not self.approves:
            return {**vote, "outcome": data["verdict"]}
        replaced = None if data["overlap"] == TOGETHER else data["overlap"] or None
        vote["overlap"] = data["overlap_shown"].split() if data["overlap"] else None
        if data["verdict"] == AS_IT_STANDS:
            return {**vote, "outcome": f"promoted_to_{self.base['layer']}", "supersedes": replaced}
        data["supersedes"] = replaced or data["supersedes"]
        terms = "title category account use_constraints near_miss_escalates review_date supersedes"
        retyped = data["change_control"] != self.initial["change_control"]
        return {
            **vote,
            **self.given(*terms.split()),
            "outcome": f"promoted_to_{data['layer'] or Layer.ADVISORY}",
            "change_control": (data["change_control"] or {}) if retyped else None,
            "conditions": data["conditions"] | self._dates(),
            "unset": [name for name in ("review_date", "supersedes") if not data[name]],
        }

    def _opening(self, review: Review) -> dict[str, Any]:
        base, conditions = self.base, self.base["conditions"]
        return {
            **base,
            **{n: date.fromisoformat(conditions[n][:10]) for n in fields.DATES if n in conditions},
            "seen": review.version_id,
            "seen_revision": review.on_the_table.number,
            "layer": Layer.ADVISORY.value if base["layer"] == Layer.EVIDENCE else base["layer"],
            "change_control": ", ".join(base["change_control"].values()),
            "supersedes": base["supersedes"].ref if base["supersedes"] else "",
        }

    def _dates(self) -> dict[str, Any]:
        """A day that was left alone keeps its exact time."""
        days = {name: self.cleaned_data[name] for name in fields.DATES if self.cleaned_data[name]}
        kept = self.base["conditions"]
        return {n: kept[n] if day == self.initial.get(n) else day for n, day in days.items()}
