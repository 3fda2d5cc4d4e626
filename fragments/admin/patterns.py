"""Patterns from logs in the console."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.forms import VerbForm
from audit.console.pages import ConsoleAdmin
from fragments.discovery import patterns, wording
from fragments.models import Pattern


@admin.register(Pattern)
class PatternAdmin(ConsoleAdmin):
    seen_by = patterns.SEEN_BY
    actions_on_one = ("erase",)
    purpose = _(
        "What logs show people doing, and when. None says who does it, or that it is right."
    )
    when_empty = _("No pattern has been found yet. Use “Find patterns in a log”.")
    list_display = ["ref", "sentence", "found_at", "workspace"]
    list_display_links = ["ref", "sentence"]
    list_select_related = ["workspace"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).exclude(action="")

    @admin.display(description=_("id"))
    def ref(self, row: Pattern) -> str:
        return row.ref

    @admin.display(description=_("pattern"))
    def sentence(self, row: Pattern) -> str:
        return wording.sentence(row)

    def detail(self, request: HttpRequest, row: Pattern) -> HttpResponse:
        return self.show(
            request,
            "discovery/pattern.html",
            _("Pattern %s") % row.ref,
            subtitle=row.workspace,
            pattern=row,
            questions=row.questions.order_by("-number"),
            may_act=scope.holds(request, row.workspace_id, *patterns.ASKERS),
        )

    def erase(self, request: HttpRequest, row: Pattern) -> HttpResponse:
        self.require(request, row, *patterns.ASKERS)
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        if form.attempt(lambda: patterns.erase_pattern(actor, pattern_id=row.ref)):
            return self.done(request, _("%s is erased.") % row.ref)
        intro = _("%s Its conditions and chart go for good. Questions about it keep their own.")
        return self.show_form(
            request,
            form,
            _("Erase %s?") % row.ref,
            _("Erase it"),
            intro=intro % wording.sentence(row),
            is_drastic=True,
        )
