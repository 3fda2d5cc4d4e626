"""The console's view of what has not been sent."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.forms import VerbForm
from audit.console.pages import ConsoleAdmin
from audit.people.roles import Role
from metis_site.notifications import outbox
from metis_site.notifications.models import Delivery, Kind


@admin.register(Delivery)
class DeliveryAdmin(ConsoleAdmin):
    seen_by = (Role.ADMIN, Role.AUDITOR)
    purpose = _("Mail and webhooks that are waiting to go. Those that failed are tried again.")
    when_empty = _("Everything has been sent.")
    list_display = ["kind", "destination", "attempts", "error", "due_at", "workspace"]
    list_select_related = ["recipient", "webhook", "workspace"]
    ordering = ["-attempts", "pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).filter(sent_at=None)

    @admin.display(description=_("to"))
    def destination(self, row: Delivery) -> Any:
        if row.webhook:
            return f"{row.webhook.ref} ({row.webhook.host})"
        if row.urgent or row.kind == Kind.CHECKPOINT:
            return row.recipient
        # Even who was not told of a review would give away a contributor who is a reviewer.
        return _("A worker") if row.is_for_a_worker else _("A reviewer")

    def detail(self, request: HttpRequest, row: Delivery) -> HttpResponse:
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        if (count := form.attempt(lambda: outbox.retry_failures(actor))) is not None:
            return self.done(request, _("Being tried again now: %(count)s.") % {"count": count})
        may_retry = row.attempts and scope.holds(request, row.workspace_id, Role.ADMIN)
        return self.show_form(
            request,
            form,
            str(row),
            _("Retry all failed messages now") if may_retry else None,
            subtitle=_("To %(who)s, in %(name)s")
            % {"who": self.destination(row), "name": row.workspace},
            intro=row.error or _("It is waiting for its turn, or for a digest."),
        )
