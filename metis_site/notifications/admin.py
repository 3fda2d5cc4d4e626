"""The console's view of what has not been sent."""

from typing import Any

from django.contrib import admin
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import VerbForm
from audit.doors.pages import ConsoleAdmin, page_url
from audit.doors.panels import panel
from audit.doors.plain_words import for_a_page
from audit.people.roles import Role
from metis_site.notifications import outbox
from metis_site.notifications.models import Delivery


@admin.register(Delivery)
class DeliveryAdmin(ConsoleAdmin):
    seen_by = (Role.ADMIN, Role.AUDITOR)
    actions_on_one = ("discard",)
    purpose = _(
        "Mail and webhooks that have not gone. A failure is tried again, unless the other side "
        "refused the message for good."
    )
    when_empty = _("Everything has been sent.")
    list_display = ["kind", "to", "attempts", "error", "next_attempt"]
    list_select_related = ["recipient", "webhook__state"]
    ordering = ["-refused", "-attempts", "pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).filter(sent_at=None)

    @admin.display(description=_("to"))
    def to(self, row: Delivery) -> str:
        return for_a_page(row.destination)

    @admin.display(description=_("next attempt"), ordering="due_at")
    def next_attempt(self, row: Delivery) -> Any:
        return row.next_attempt or _("None: refused for good")

    def detail(self, request: HttpRequest, row: Any) -> HttpResponse:
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        if (count := form.attempt(lambda: outbox.retry_failures(actor))) is not None:
            return self.done(request, _("Being tried again now: %(count)s.") % {"count": count})
        may_retry = row.error and scope.holds(request, actor.workspace.pk, Role.ADMIN)
        return self.show_form(
            request,
            form,
            str(row),
            _("Retry all failed messages now") if may_retry else None,
            subtitle=_("To %(who)s, in %(name)s") % {"who": self.to(row), "name": row.workspace},
            intro=self._standing(row),
            remove_url=page_url(row, "discard") if row.refused and not row.webhook else None,
        )

    def discard(self, request: HttpRequest, row: Any) -> HttpResponse:
        self.require(request, row, Role.ADMIN)
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        if (count := form.attempt(lambda: outbox.discard_refused_mail(actor))) is not None:
            return self.done(request, _("Removed: %(count)s.") % {"count": count})
        return self.show_form(
            request,
            form,
            _("Remove refused mail"),
            _("Remove all refused mail"),
            intro=_("All mail that was refused for good is dropped, and will never be sent."),
            is_drastic=True,
        )

    def _standing(self, row: Delivery) -> Any:
        if not row.refused:
            return row.error or _("It is waiting for its turn, or for a digest.")
        if row.webhook:
            advice = _("Retry once the receiver is back, or have the operator remove the webhook.")
        else:
            advice = _("It is not being tried again. Mend the address or the mail settings first.")
        return f"{row.error.rstrip('.')}. {advice}"


@panel("home.alarms", "mail/home_panel.html", order=20)
def failing_messages(request: HttpRequest) -> dict[str, Any]:
    failing = outbox.failing(*scope.workspace_ids(request, *scope.CONSOLE_ROLES))
    return {
        **failing.aggregate(count=Count("pk"), refused=Count("pk", filter=Q(refused=True))),
        "may_look": bool(scope.workspace_ids(request, *DeliveryAdmin.seen_by)),
    }
