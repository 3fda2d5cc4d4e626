"""The console page that records an observation of a worker."""

from typing import Any
from uuid import uuid4

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.forms import VerbForm, paragraph
from audit.console.pages import ConsoleAdmin
from audit.people.roles import Role
from fragments import capture
from fragments.admin.editor import ConditionsField
from fragments.models import Observation
from fragments.taxonomy import described_choices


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
        form, workspaces = ObservationForm(request), scope.workspaces(request, Role.CAPTURE)
        form.choose_workspace(workspaces)
        workers: Any = form.fields["worker"]
        workers.choices = [("", _("Choose…")), *scope.worker_choices(request)]
        asked = form.attempt(
            lambda: capture.submit_observation(
                scope.actor_in(request, form.cleaned_data["workspace"]),
                **form.given(*ObservationForm.base_fields),
            )
        )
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
            has_list=False,
        )
