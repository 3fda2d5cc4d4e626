"""The escalation queue, and the page where a quality lead decides."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.forms import FreshChoice, VerbForm, paragraph
from audit.console.pages import ConsoleAdmin, OpenFilter, WorkspaceFilter, page_url
from audit.models import Policy
from audit.people.roles import READERS, Role
from audit.refusals import StaleView
from fragments.conditions.matching import flattened
from fragments.conditions.sentences import clauses, summary
from retrieval import deciding, escalations
from retrieval.admin.recall import recall_page
from retrieval.docket import Docket, docket
from retrieval.models import Applicability, EscalatedFragment, Escalation, Request


class DecisionForm(VerbForm):
    through = forms.IntegerField(widget=forms.HiddenInput)
    rationale = paragraph(_("Your reason"), rows=2, help_text=_("The waiting agents are given it."))
    until_review_date = forms.BooleanField(
        label=_("Where it does not apply, do not ask again before its review date"), required=False
    )

    def __init__(self, request: HttpRequest, escalation: Escalation, shown: Docket) -> None:
        super().__init__(request, initial={"through": shown.through})
        self.refs = [item.fragment.ref for item in shown.items]
        for item in shown.items:
            self.fields[item.fragment.ref] = forms.ChoiceField(
                label=_("In these situations"),
                widget=FreshChoice,
                error_messages={
                    "invalid_choice": _(
                        "It changed after you opened this page, and can no longer apply."
                    )
                },
                choices=[
                    c
                    for c in Applicability.choices
                    if item.may_apply or c[0] != Applicability.APPLIES
                ],
            )
        if escalation.is_high_risk or not any(item.is_near_miss for item in shown.items):
            del self.fields["until_review_date"]

    def arguments(self) -> dict[str, Any]:
        applying, referred = (
            [ref for ref in self.refs if self.cleaned_data[ref] == outcome]
            for outcome in (Applicability.APPLIES, Applicability.REFER_TO_REVIEW)
        )
        given = self.given(*(name for name in self.fields if name not in self.refs))
        if applying:
            return {
                **given,
                "outcome": Applicability.APPLIES,
                "fragments": applying,
                "also_refer": referred,
            }
        outcome = Applicability.REFER_TO_REVIEW if referred else Applicability.DOES_NOT_APPLY
        return {**given, "outcome": outcome, "fragments": referred}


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
    purpose = _("Agents that have been told to stop until a quality lead decides, oldest first.")
    when_empty = _("No agent is waiting. High risk and near misses come here.")
    list_display = ["ref", "situation", "risk_class", "fragments", "opened_at", "workspace"]
    list_display_links = ["ref", "situation"]
    list_filter = [OpenFilter, WorkspaceFilter, "risk_class"]
    ordering = ["pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return with_summaries(super().get_queryset(request))

    @admin.display(description=_("id"))
    def ref(self, row: Escalation) -> str:
        return row.ref

    @admin.display(description=_("situation"))
    def situation(self, row: Any) -> str:
        return summary(row.openers[0].context)

    @admin.display(description=_("fragments"))
    def fragments(self, row: Escalation) -> str:
        return ", ".join(item.revision.fragment.ref for item in row.items.all())

    def get_urls(self) -> list[URLPattern]:
        view: Any = partial(recall_page, self)
        recall = path("recall/<int:pk>/", self.admin_site.admin_view(view), name="recall_fragment")
        return [recall, *super().get_urls()]

    def detail(self, request: HttpRequest, row: Escalation) -> HttpResponse:
        # A form that comes back with an error keeps to the situations that it was opened on.
        seen = request.POST.get("through", "")[:9]
        shown = docket(
            row, timezone.now(), int(seen) if seen.isascii() and seen.isdigit() else None
        )
        if not shown.requests:
            return self._too_late(request, row)
        form, actor = DecisionForm(request, row, shown), scope.actor_in(request, row.workspace)
        try:
            status = form.attempt(
                lambda: deciding.decide(actor, task_id=row.ref, **form.arguments())
            )
        except StaleView:
            return self._too_late(request, row)
        if status and status.decision:
            return self.done(request, _("%(ref)s is decided.") % {"ref": row.ref})
        if status:
            messages.warning(
                request, _("Decided. More situations arrived meanwhile; they are below.")
            )
            return redirect(page_url(row))

        described = [clauses(flattened(one.context)) for one in shown.requests]
        common = [clause for clause in described[0] if all(clause in other for other in described)]
        return self.show(
            request,
            "retrieval/escalation.html",
            _("%(ref)s: %(risk)s risk") % {"ref": row.ref, "risk": row.risk_class},
            escalation=row,
            form=form,
            items=[(item, form[item.fragment.ref]) for item in shown.items],
            common=common,
            requests=[
                (one, [clause for clause in said if clause not in common])
                for one, said in zip(shown.requests, described, strict=True)
            ],
            more=row.requests.filter(number__gt=shown.through).count(),
            decisions=row.decisions.select_related("decided_by").order_by("pk"),
            hours=Policy.of(row.workspace_id).decision_hours,
            may_decide=not row.closed_at
            and scope.holds(request, row.workspace_id, Role.ESCALATION),
            may_read=scope.holds(request, row.workspace_id, *READERS),
        )

    def _too_late(self, request: HttpRequest, row: Escalation) -> HttpResponse:
        said = _(
            "This was decided first, as shown below, so yours was not recorded: “%s”. If what was "
            "released is unsafe, have a reviewer hold the fragment, which stops it at once."
        )
        messages.error(request, said % request.POST.get("rationale", "")[:500])
        return redirect(page_url(row))
