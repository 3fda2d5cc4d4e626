"""The fragment library in the console, and recording an observation."""

from typing import Any
from uuid import uuid4

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from audit.chain.recording import recording
from audit.doors import history, scope
from audit.doors.forms import LinesField, VerbForm, paragraph
from audit.doors.pages import ConsoleAdmin
from audit.people.roles import Role
from fragments import capture, evidence
from fragments.admin.condition_editor import ConditionsField
from fragments.admin.pickers import ProceduresField
from fragments.lifecycle.confidence import Strength
from fragments.models import Fragment, Observation
from fragments.taxonomy import DOMAINS, described_choices

_TRACED = ("state", "revision", "contested", "confidence", "review_due_at")


class EvidenceForm(VerbForm):
    strength = forms.ChoiceField(label=_("Strength"), choices=Strength.choices)
    recurrence = forms.IntegerField(label=_("Times seen"))
    supporting_cases = LinesField(label=_("Supporting cases"))
    counterexamples = LinesField(label=_("Counterexamples"))
    linked_outcome = forms.CharField(label=_("A linked outcome"), required=False)
    sources = ProceduresField(label=_("Procedures that it bears on"))


class DomainFilter(admin.SimpleListFilter):
    title = _("domain")
    parameter_name = "domain"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(domain, domain.capitalize()) for domain in DOMAINS]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        chosen = DOMAINS.get(self.value() or "")
        return queryset.filter(revision__category__in=chosen) if chosen else queryset


@admin.register(Fragment)
class FragmentAdmin(ConsoleAdmin):
    purpose = _("All the know-how that workers have shared, whatever its standing.")
    when_empty = _("No fragments yet. One appears when a worker confirms a whisper or offers one.")
    actions_on_one = ("evidence", "dossier")
    list_display = ["ref", "title", "standing", "review_date"]
    list_display_links = ["ref", "title"]
    list_filter = ["state", "contested", DomainFilter]
    list_select_related = ["revision"]
    search_fields = ["revision__title", "revision__account", "revision__conditions"]

    @admin.display(description=_("id"), ordering="number")
    def ref(self, row: Fragment) -> str:
        return row.ref

    @admin.display(description=_("title"))
    def title(self, row: Fragment) -> str:
        return row.current.heading

    @admin.display(description=_("standing"), ordering="state")
    def standing(self, row: Fragment) -> str:
        return render_to_string("fragments/standing.html", {"fragment": row})

    @admin.display(description=_("review date"), ordering="review_due_at")
    def review_date(self, row: Fragment) -> Any:
        return row.review_due_at.date() if row.review_due_at and row.in_use else None

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet, search_term: str
    ) -> tuple[QuerySet, bool]:
        if number := Fragment.number_in(search_term.strip()):
            return queryset.filter(number=number), False
        return super().get_search_results(request, queryset, search_term)

    def detail(self, request: HttpRequest, row: Fragment) -> HttpResponse:
        return self.show(
            request,
            "fragments/fragment.html",
            f"{row.ref}: {self.title(row)}",
            fragment=row,
            revision=row.current,
            history=history.moments(row, *_TRACED, about=row.ref),
            may_act=scope.holds(request, row.workspace_id, Role.REVIEWER) and not row.is_final,
        )

    def dossier(self, request: HttpRequest, row: Fragment) -> HttpResponse:
        return self.show(
            request,
            "fragments/dossier.html",
            _("Dossier of %(ref)s") % {"ref": row.ref},
            fragment=row,
            revision=row.current,
            revisions=row.revisions.order_by("number"),
        )

    def evidence(self, request: HttpRequest, row: Fragment) -> HttpResponse:
        self.require(request, row, Role.REVIEWER)
        known, actor = row.evidence, scope.actor_in(request, row.workspace)
        initial = forms.model_to_dict(known) | {"sources": evidence.sources_of(row)}
        form = EvidenceForm(request, initial=initial)
        form.workspace_id = row.workspace_id
        form.refuse_if_stale()

        def save() -> bool:
            given = form.given(*form.argument_names)
            with recording(actor):
                evidence.link_procedures(actor, fragment_id=row.ref, sources=given.pop("sources"))
                evidence.record_evidence(actor, fragment_id=row.ref, **given)
            return True

        if form.attempt(save):
            waiting = row.reviews.filter(closed_at=None).first()
            return self.done(request, _("The evidence is saved."), waiting or row)
        title = _("Evidence for %(ref)s") % {"ref": row.ref}
        intro = _("The confidence that agents see follows at the next promotion or renewal.")
        return self.show_form(
            request, form, title, _("Save"), intro=intro, subtitle=row.current.heading
        )


class ObservationForm(VerbForm):
    # Made when the form opens, so that a double click is a retry and asks only once.
    observation_id = forms.CharField(widget=forms.HiddenInput, initial=lambda: uuid4().hex)
    worker = forms.ChoiceField(label=_("Worker"))
    work_as_done = paragraph(
        _("What they did"), help_text=_("As near to their own words as you can.")
    )
    work_as_imagined = paragraph(_("What the procedure expects"), rows=2, required=False)
    context = ConditionsField(label=_("Where it applies"))
    category = forms.ChoiceField(
        label=_("Category"),
        choices=[("", _("Infer it from the words")), *described_choices()],
        required=False,
    )
    supersedes = forms.CharField(
        label=_("The fragment it would replace"), required=False, help_text=_("Such as TF-00001.")
    )


@admin.register(Observation)
class ObservationAdmin(ConsoleAdmin):
    """Only a form. Observations hold words not yet agreed to, so no page lists them."""

    seen_by = added_by = (Role.CAPTURE,)

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return Observation.objects.none()

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:fragments_observation_add")

    def add(self, request: HttpRequest) -> HttpResponse:
        form = ObservationForm(request)
        form.keep_workspace()
        workers: Any = form.fields["worker"]
        workers.choices = [("", _("Choose…")), *scope.worker_choices(request)]
        asked = form.submit(capture.submit_observation)
        if asked and not asked.deferred:
            messages.success(request, _("The worker will be asked: %(question)s") % asked.as_json())
            return redirect("admin:index")
        if asked:
            # Keep what was typed, under a new id, since deferring used up the old one.
            typed = {**form.cleaned_data, "observation_id": uuid4().hex}
            form.is_bound, form.initial = False, typed
            messages.warning(
                request, _("%(reason)s Nothing was kept; try later.") % asked.as_json()
            )
        intro = _("The worker is asked about it. Nothing is kept unless they confirm and consent.")
        return self.show_form(
            request,
            form,
            _("Record an observation"),
            _("Ask the worker"),
            intro=intro,
        )
