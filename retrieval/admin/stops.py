"""The stops in force, and the pages that place and lift one."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from audit.chain import clock
from audit.doors import scope
from audit.doors.forms import VerbForm, paragraph
from audit.doors.pages import ConsoleAdmin, OpenFilter, page_url
from audit.doors.panels import LISTED, panel
from audit.doors.plain_words import as_labels, name_in
from audit.models import Policy
from audit.people.roles import Role
from fragments.admin.condition_editor import ScopeField
from fragments.admin.pickers import MachineField
from fragments.lookup import completions, situations
from fragments.models import Asset
from retrieval import gate, stop_reach, stops
from retrieval.answer.consultation import stops_over
from retrieval.escalation import safeguards
from retrieval.models import Stop


def placing_url(workspace_id: str, where: dict[str, Any] | None = None) -> str:
    """The form opens with this scope, which has text or lists of text for its values."""
    query = urlencode({"workspace": workspace_id, **(where or {})}, doseq=True)
    return f"{reverse('admin:retrieval_stop_add')}?{query}"


def in_force_in(workspace_ids: list[str]) -> Q:
    each = (Q(workspace=pk) & Stop.in_force(clock.now(pk)) for pk in workspace_ids)
    return Q(*each, Q(pk__in=[]), _connector=Q.OR)


class StopForm(VerbForm):
    equipment_id = MachineField(label=_("Machine"))
    reason = paragraph(_("Your reason"), rows=2, help_text=_("Every agent that asks is given it."))
    context = ScopeField(label=_("Only where"))
    hours = forms.IntegerField(
        label=_("Hours until it ends by itself"),
        help_text=_("Left empty, it lasts until a quality lead lifts it."),
        min_value=1,
        required=False,
    )

    def __init__(self, request: HttpRequest) -> None:
        where = {n: request.GET.getlist(n) for n in stop_reach.SCOPE_FIELDS if n in request.GET}
        initial: dict[str, Any] = {"context": where}
        if len(where.get("equipment_id", ())) == 1:
            initial |= {"context": {}, "equipment_id": where["equipment_id"][0]}
        super().__init__(request, initial={name: one for name, one in initial.items() if one})
        self.keep_workspace()

    def clean(self) -> None:
        said = self.cleaned_data
        if "context" in said and not (said["context"] or said.get("equipment_id")):
            self.add_error("equipment_id", _("Say which machine is to be stopped."))
        elif said.get("equipment_id") and "equipment_id" in said.get("context", ()):
            self.add_error("context", _("The machine is named above; remove this row."))

    def place(self) -> stops.StopStatus:
        said = self.cleaned_data
        where = {"equipment_id": said["equipment_id"]} if said["equipment_id"] else {}
        where = {"context": where | said["context"]} if said["context"] else where
        actor = scope.actor_in(self.request, said["workspace"])
        return stops.place_stop(actor, **where, **self.given("reason", "hours"))


class InForceFilter(OpenFilter):
    usual = _("In force")

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("all", _("All"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        if self.value() == "all":
            return queryset
        return queryset.filter(in_force_in(scope.workspace_ids(request, *stops.SEEN_BY)))


@admin.register(Stop)
class StopAdmin(ConsoleAdmin):
    seen_by, added_by = stops.SEEN_BY, stops.PLACERS
    purpose = _("Like a lock-out tag, a stop holds all work on a machine until a lead lifts it.")
    when_empty = _("No work is stopped.")
    search_fields = ["scope", "reason"]
    list_display = ["__str__", "where", "reason", "placer", "placed_at", "ends_at"]
    list_display_links = ["__str__", "where"]
    list_filter = [InForceFilter]
    list_select_related = ["placed_by"]

    @admin.display(description=_("where"))
    def where(self, row: Stop) -> str:
        return as_labels(stop_reach.in_words(row.scope))

    @admin.display(description=_("placed by"))
    def placer(self, row: Stop) -> str:
        return name_in(row.placed_by, row.workspace_id)

    def add(self, request: HttpRequest) -> HttpResponse:
        form = StopForm(request)
        if placed := form.attempt(form.place):
            stop = Stop.with_ref(form.cleaned_data["workspace"].pk, placed.stop_id).get()
            if placed.warnings:  # it may hold nothing, which its page says for as long as it lasts
                return redirect(page_url(stop))
            return self.done(request, _("The work is stopped."), stop)
        return self.show(request, "retrieval/stop_form.html", _("Stop a machine"), form=form)

    def detail(self, request: HttpRequest, row: Stop) -> HttpResponse:
        form = LiftForm(request, row.workspace_id, lifts_a_stop=True)
        lead = scope.actor_in(request, row.workspace)
        if form.submit(stops.lift_stop, lead, stop_id=row.ref):
            return self.done(request, _("%(ref)s is lifted.") % {"ref": row.ref})
        status = stops.status_of(row, clock.now(row.workspace_id))
        return self.show(
            request,
            "retrieval/stop.html",
            f"{row.ref}: {as_labels(status.where)}",
            stop=row,
            status=status,
            warnings=status.in_force and completions.warnings(row.workspace_id, row.scope),
            form=form,
            may_lift=status.in_force and scope.holds(request, row.workspace_id, Role.ESCALATION),
        )


@panel("home.alarms", "retrieval/stops_panel.html", order=35)
def stopped_work(request: HttpRequest) -> dict[str, Any] | None:
    held = Stop.objects.filter(in_force_in(scope.workspace_ids(request, *stops.SEEN_BY)))
    listed, here = (
        list(held.select_related("placed_by").order_by("-pk")[:LISTED]),
        scope.here(request),
    )
    offer = scope.holds(request, here.pk, *stops.PLACERS) and placing_url(here.pk)
    return {"stops": listed, "offer": offer, "is_home": True} if listed or offer else None


@panel("change.preview", "retrieval/stops_panel.html", order=5)
def on_an_asset(request: HttpRequest, asset: Asset | None = None) -> dict[str, Any] | None:
    if asset is None:
        return None
    workspace_id, machine = asset.workspace_id, {"equipment_id": asset.equipment_id}
    now, here = clock.now(workspace_id), situations.resolve(workspace_id, machine).situation
    held = stops_over(safeguards.in_force(workspace_id, now), gate.Question(here, None, now))
    may_place = scope.holds(request, workspace_id, *stops.PLACERS)
    offer = may_place and placing_url(workspace_id, machine)
    return {"stops": held, "offer": offer} if held or offer else None


class LiftForm(VerbForm):
    reason = paragraph(_("Your reason for lifting it"), rows=2)

    def __init__(self, request: HttpRequest, workspace_id: str, *, lifts_a_stop: bool) -> None:
        super().__init__(request)
        self.fields["reason"].required = lifts_a_stop
        if lifts_a_stop and Policy.of(workspace_id).signed_decisions_only:
            self.ask_for_signature(_("Lifting a stop must be signed."))
