"""Console pages where a quality lead decides escalations, and lifts rulings."""

from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from audit.chain import clock
from audit.doors import scope
from audit.doors.forms import FreshChoice, VerbForm, paragraph
from audit.doors.pages import ConsoleAdmin, OpenFilter, page_url
from audit.doors.plain_words import as_labels
from audit.models import Policy
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from audit.refusals import Refusal, StaleView
from fragments.conditions.sentences import clauses
from fragments.models import Fragment
from fragments.tags import summary
from retrieval import deciding, escalations, rulings, stop_reach, stops
from retrieval.admin.stops import LiftForm, placing_url
from retrieval.answer.consultation import stops_over
from retrieval.escalation import erasure, near_misses, safeguards, situations
from retrieval.escalation.presentation import Presentation, present
from retrieval.models import (
    Applicability,
    EscalatedFragment,
    Escalation,
    Request,
    Ruling,
    WorkAction,
)

# The form on which a quality lead decides an escalation.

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


# The escalation queue, and the page where a quality lead decides.

# With more fragments than this, each is folded to its title, so that the page fits a phone.
UNFOLDED_MOST = 3


def with_summaries(rows: QuerySet[Escalation]) -> QuerySet[Escalation]:
    """Fetches what a line in a list shows: the first situation, and the fragments."""
    parts: list[Any] = [
        Prefetch("requests", Request.objects.filter(number=1), to_attr="openers"),
        Prefetch("items", EscalatedFragment.objects.select_related("revision__fragment")),
    ]
    return rows.select_related("workspace").prefetch_related(*parts)


@admin.register(Escalation)
class EscalationAdmin(ConsoleAdmin):
    seen_by = escalations.OVERSEERS
    actions_on_one = ("end", "erase")
    purpose = _("For a quality lead: those that hold work up come first, and critical before all.")
    when_empty = _("No agent is waiting. High risk and close matches come here.")
    search_fields = ["requests__context", "requests__intent"]
    list_display = ["ref", "situation", "risk_class", "fragments", "opened_at"]
    list_display_links = ["ref", "situation"]
    list_filter = [OpenFilter, "risk_class"]

    def get_ordering(self, request: HttpRequest) -> list[Any]:
        return Escalation.queue_order()

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return with_summaries(super().get_queryset(request))

    @admin.display(description=_("situation"))
    def situation(self, row: Any) -> str:
        return summary(row.openers[0].context)

    @admin.display(description=_("fragments"))
    def fragments(self, row: Escalation) -> str:
        refs = [item.revision.fragment.ref for item in row.items.all()]
        return ", ".join(refs[:3]) + (f" +{len(refs) - 3}" if len(refs) > 3 else "")

    def detail(self, request: HttpRequest, row: Escalation) -> HttpResponse:
        # A form that comes back with an error keeps to the situations that it was opened on.
        seen = request.POST.get("through", "")[:9]
        through = int(seen) if seen.isascii() and seen.isdigit() else None
        shown = present(row, clock.now(row.workspace_id), through)
        if not shown.requests:  # another lead was first, but a stop is placed all the same
            shown = present(row, clock.now(row.workspace_id), through, decided_too=True)
        if not shown.requests:
            return self._too_late(request, row)
        form = DecisionForm(request, row, shown)
        try:
            status = form.attempt(lambda: form.decide(scope.actor_in(request, row.workspace)))
        except StaleView:
            return self._too_late(request, row)
        if status and status.note:
            messages.warning(request, status.note)
            return redirect(page_url(row))
        if status and status.decision:
            return self.done(request, _("%(ref)s is decided.") % {"ref": row.ref})
        if status:
            messages.warning(
                request, _("Decided. More situations arrived meanwhile; they are below.")
            )
            return redirect(page_url(row))
        return self._page(request, row, shown, form)

    def end(self, request: HttpRequest, row: Escalation) -> HttpResponse:
        self.require(request, row, Role.ESCALATION)
        (stopped, held), lead = rulings.decided_on(row), scope.actor_in(request, row.workspace)
        form = LiftForm(request, row.workspace_id, lifts_a_stop=bool(stopped))
        if form.submit(rulings.end_decision, lead, task_id=row.ref):
            return self.done(request, _("What was decided has ended."), row)
        return self.show(
            request,
            "retrieval/lift.html",
            _("End what was decided on %(ref)s") % {"ref": row.ref},
            form=form,
            rulings=held,
            stops=stopped,
            intro=_("The next such situation goes to a person again."),
            button=_("End it now"),
        )

    def erase(self, request: HttpRequest, row: Escalation) -> HttpResponse:
        self.require(request, row, Role.ESCALATION)
        form, lead = VerbForm(request), scope.actor_in(request, row.workspace)
        if erased := form.attempt(lambda: deciding.erase_intents(lead, task_id=row.ref)):
            return self.done(request, erased.note, row)
        intro = _(
            "What the agents said that they were about to do is erased for good. So is any text in "
            "their situations that the plant does not know, wherever else it was given."
        )
        title = _("Erase the intents in %(ref)s") % {"ref": row.ref}
        return self.show_form(request, form, title, _("Erase them"), intro=intro, is_drastic=True)

    def _page(
        self, request: HttpRequest, row: Escalation, shown: Presentation, form: DecisionForm
    ) -> HttpResponse:
        described = [
            clauses(one.fixed) + situations.span_clauses(one.readings) for one in shown.situations
        ]
        common = [clause for clause in described[0] if all(clause in other for other in described)]
        is_lead = scope.holds(request, row.workspace_id, Role.ESCALATION)
        asked_lower = row.lower_risk_requests.select_related("requester").order_by("pk")
        intents = [one.intent for one in shown.requests] + [one.intent for one in asked_lower]
        guards = safeguards.in_force(row.workspace_id, clock.now(row.workspace_id))
        offers = [(one, placing_url(row.workspace_id, one)) for one in shown.stop_scopes]
        return self.show(
            request,
            "retrieval/escalation.html",
            _("%(ref)s: %(risk)s risk") % {"ref": row.ref, "risk": row.risk_class},
            escalation=row,
            form=form,
            groups=[
                (near_misses.in_words(found), [(item, form[item.fragment.ref]) for item in items])
                for found, items in shown.groups
            ],
            checked=shown.checked,
            unfolded=len(shown.items) <= UNFOLDED_MOST,
            common=common,
            situations=[
                (alike, [clause for clause in said if clause not in common])
                for alike, said in zip(shown.situations, described, strict=True)
            ],
            asked_lower=asked_lower,
            stop_scopes=[(as_labels(stop_reach.in_words(one)), url) for one, url in offers],
            stops={s for one in shown.situations for s in stops_over(guards, one.questions[0])},
            may_stop=scope.holds(request, row.workspace_id, *stops.PLACERS),
            more=row.requests.filter(number__gt=shown.through).count(),
            decisions=row.decisions.select_related("decided_by")
            .prefetch_related("rulings__revision__fragment")
            .order_by("pk"),
            may_decide=is_lead and row.can_be_decided,
            may_end=is_lead and any(rulings.decided_on(row)),
            may_erase=is_lead and (any(intents) or erasure.free_text_in(row)),
            may_save=scope.holds(request, row.workspace_id, Role.REVIEWER),
            may_read=scope.holds(request, row.workspace_id, *READERS),
        )

    def _too_late(self, request: HttpRequest, row: Escalation) -> HttpResponse:
        said = _(
            "This was decided first, as shown below, so yours was not recorded: “%s”. If what was "
            "decided is unsafe, stop the work."
        )
        messages.error(request, said % request.POST.get("rationale", "")[:500])
        return redirect(page_url(row))


# The rulings in force, and the page that lifts one.


@admin.register(Ruling)
class RulingAdmin(ConsoleAdmin):
    seen_by = escalations.OVERSEERS
    purpose = _("What quality leads have decided that still binds the gate, newest first.")
    when_empty = _("No ruling is in force.")
    list_display = ["__str__", "outcome", "fragment", "where", "holds_until"]
    list_display_links = ["__str__", "outcome"]
    list_filter = ["outcome"]
    search_fields = ["decision__rationale"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return rulings.in_force_in(scope.workspace_ids(request, *self.seen_by)).order_by("-pk")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet, search_term: str
    ) -> tuple[QuerySet, bool]:
        if number := Fragment.number_in(search_term.strip()):
            return queryset.filter(revision__fragment__number=number), False
        return super().get_search_results(request, queryset, search_term)

    @admin.display(description=_("fragment"))
    def fragment(self, row: Ruling) -> Any:
        return row.revision and row.revision.fragment.ref

    @admin.display(description=_("where it holds"))
    def where(self, row: Ruling) -> str:
        return as_labels(rulings.where(row))

    def detail(self, request: HttpRequest, row: Ruling) -> HttpResponse:
        form = LiftForm(request, row.workspace_id, lifts_a_stop=False)
        actor = scope.actor_in(request, row.workspace)
        if form.submit(rulings.lift_ruling, actor, ruling_id=row.ref):
            return self.done(request, _("%(ref)s is lifted.") % {"ref": row.ref})
        may_lift = scope.holds(request, row.workspace_id, Role.ESCALATION, Role.REVIEWER)
        return self.show(
            request,
            "retrieval/lift.html",
            f"{row.ref}: {row.get_outcome_display()}",
            form=form,
            rulings=[row],
            button=_("Lift it") if may_lift else None,
        )
