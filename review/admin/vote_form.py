"""The vote form: a verdict, the terms of an approval, the reasons, and a signature."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from audit.chain.digests import salted_digest
from audit.doors.forms import Column, FreshChoice, Row, RowsField, VerbForm, day, paragraph
from audit.refusals import Refusal
from fragments.admin.condition_editor import ConditionsField
from fragments.admin.pickers import PredecessorField
from fragments.conditions import fields
from fragments.conditions.sentences import sentences
from fragments.conditions.validation import clean_conditions
from fragments.models import Revision
from fragments.states import Layer
from fragments.taxonomy import described_choices
from review import reviews
from review.approval import overlaps, proposals
from review.models import Outcome, Review

AS_IT_STANDS, ON_TERMS, KEEP = "as_it_stands", "on_terms", "keep"
TOGETHER = "together"
# The fields that the page shows only to someone who approves on their own terms.
_TERMS = (
    *("layer", "change_control", "conditions", "use_constraints", "near_miss_escalates"),
    *("review_date", "title", "category", "account", "supersedes", *fields.DATES),
)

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
    (Outcome.REJECTED, _("Reject the whole fragment: no version of it stays in use")),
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
    breaks: Sequence[str] = ()  # the scenarios that those terms would break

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
        label=_("A close match goes to a person"),
        required=False,
        help_text=_("Clear this if, outside its conditions, it simply does not apply."),
    )
    review_date = day(_("Review date"), help_text=_("Only if earlier than the policy's."))

    title = forms.CharField(
        label=_("Title"), required=False, help_text=_("Any agent can list it: keep the advice out.")
    )
    category = forms.ChoiceField(label=_("Category"), choices=described_choices, required=False)
    account = paragraph(
        _("The words"),
        required=False,
        help_text=_("New wording goes back to the worker to confirm."),
    )
    valid_from = day(_("Valid from"))
    valid_until = day(_("Valid until"))
    supersedes = PredecessorField(label=_("The fragment it replaces"))

    breaks_shown = forms.CharField(widget=forms.HiddenInput, required=False)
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
        seen = {"seen": review.version_id, "seen_revision": review.on_the_table.number}
        initial = _as_fields(self.base) | seen | options.pop("initial", {})
        super().__init__(request, initial=initial, **options)
        self.fragment = review.fragment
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
        if proposals.amends_what_is_in_use(review):
            approvals.append(
                (KEEP, _("Keep the version in use: approve it, without this amendment"))
            )
        has_a_worker = reviews.has_a_worker(review.fragment)
        objections = [one for one in OBJECTIONS if has_a_worker or one[0] != Outcome.RE_ELICIT]
        verdict.choices = approvals + objections
        for name, label in DIMENSIONS.items():
            self.fields[name] = forms.ChoiceField(label=label, choices=_ASSESSMENTS, required=False)
        if review.fragment.endogenous:
            self.fields["fidelity"].label = _("Is it true to the cases?")
        if not has_a_worker:
            self.fields["account"].help_text = self.fields["summary"].help_text = ""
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
        is_superseding = self.cleaned_data.get("overlap", "") not in ("", TOGETHER)
        if is_superseding and self.cleaned_data.get("verdict") in (AS_IT_STANDS, KEEP):
            self.add_error(
                "overlap", _("Superseding changes the proposal. To do it, choose Amend.")
            )

    def has_unseen_breaks(self, breaks: list[str]) -> bool:
        """If so, the form is to be shown again with them. Sending it once more casts the vote."""
        self.breaks, mark = breaks, salted_digest("", breaks)
        if not breaks or self.data.get("breaks_shown") == mark:
            return False
        self.data = self.data.copy()  # type: ignore[attr-defined]
        self.data["breaks_shown"] = mark
        self.add_error(None, _("Your terms break saved scenarios. To go on, cast your vote again."))
        return True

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
        return self.cleaned_data["verdict"] in (AS_IT_STANDS, ON_TERMS, KEEP)

    def refuse(self, refusal: Refusal) -> None:
        if isinstance(refusal, overlaps.UnseenOverlap):
            self.unseen = refusal.overlaps
            self.add_error("overlap", _("Read the guidance that it overlaps, and then choose one."))
        elif refusal.field in _TERMS and self.cleaned_data["verdict"] != ON_TERMS:
            self.add_error(None, _("%s To mend that, choose Amend.") % refusal)
        else:
            super().refuse(refusal)

    @property
    def dimensions(self) -> list[forms.BoundField]:
        return [self[name] for name in DIMENSIONS]

    def worth_keeping(self, seen: Revision, now: Review) -> tuple[dict[str, Any], dict[Any, str]]:
        """For a fresh form: this reviewer's changes, made to the proposal as it is now.

        Also, by label, what they typed where a colleague has changed the same term.
        """
        typed, clashes = self.cleaned_data, {}
        kept = {name: typed[name] for name in ("summary", "note_to_objectors", *DIMENSIONS)}
        if typed["verdict"] != ON_TERMS:
            return kept, {}
        was_proposed = seen != now.fragment.current
        old = _as_fields(
            seen.content if was_proposed else proposals.starting_point(now.fragment, None)
        )
        theirs = _as_fields(proposals.starting_point(now.fragment, now))
        mine = typed | {
            "conditions": clean_conditions(typed["conditions"]),
            "account": typed["account"].replace("\r\n", "\n"),
        }
        for name in _TERMS:
            kept[name] = _merged(old[name], mine[name], theirs[name], name)
            if mine[name] not in (old[name], kept[name]) and name != "use_constraints":
                said = " ".join(sentences(mine[name])) if name == "conditions" else mine[name]
                clashes[self.fields[name].label] = str(said or "")
        return kept, clashes

    def arguments(self) -> dict[str, Any]:
        """The arguments for `voting.cast`. Inputs that the chosen verdict hides are ignored."""
        data = self.cleaned_data
        assessed = {name: data[name] for name in DIMENSIONS if data[name]}
        vote = self.given("summary", "note_to_objectors", "seen")
        vote["dimension_assessments"] = assessed
        if not self.approves:
            return {**vote, "outcome": data["verdict"]}
        vote["overlap"] = data["overlap_shown"].split() if data["overlap"] else None
        if data["verdict"] == AS_IT_STANDS:
            return {**vote, "outcome": f"promoted_to_{self.base['layer']}"}
        if data["verdict"] == KEEP:
            return {**vote, "outcome": f"promoted_to_{self.fragment.current.layer}", "keep": True}
        if data["overlap"] not in ("", TOGETHER):
            data["supersedes"] = data["overlap"]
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

    def _dates(self) -> dict[str, Any]:
        """A day that was left alone keeps its exact time."""
        days = {name: self.cleaned_data[name] for name in fields.DATES if self.cleaned_data[name]}
        kept = self.base["conditions"]
        return {n: kept[n] if day == self.initial.get(n) else day for n, day in days.items()}


def _as_fields(content: proposals.Content) -> dict[str, Any]:
    conditions = dict(content["conditions"])
    days = {name: conditions.pop(name, "")[:10] for name in fields.DATES}
    return {
        **content,
        **{name: date.fromisoformat(day) if day else None for name, day in days.items()},
        "conditions": conditions,
        "layer": Layer.ADVISORY.value if content["layer"] == Layer.EVIDENCE else content["layer"],
        "change_control": ", ".join(content["change_control"].values()),
        "supersedes": content["supersedes"].ref if content["supersedes"] else "",
    }


def _merged(old: Any, mine: Any, theirs: Any, name: str) -> Any:
    """Both sets of changes. Exclusions and constraints add up; in any other clash, theirs stand."""
    if old in (mine, theirs):
        return theirs if mine == old else mine
    if name in ("conditions", fields.ENVIRONMENT):
        old, mine, theirs = old or {}, mine or {}, theirs or {}
        both = {n: _merged(old.get(n), mine.get(n), theirs.get(n), n) for n in theirs | mine}
        return {n: value for n, value in both.items() if value}
    if name in ("use_constraints", fields.EXCLUSIONS):
        old, mine, theirs = old or [], mine or [], theirs or []
        return theirs + [one for one in mine if one not in old + theirs]
    return theirs
