"""Console pages where an admin erases on a person's behalf, and keeps legal holds."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.formats import date_format
from django.utils.html import format_html_join
from django.utils.text import Truncator
from django.utils.timezone import localdate
from django.utils.translation import gettext_lazy as _

from audit.doors import history, scope
from audit.doors.forms import VerbForm, paragraph
from audit.doors.pages import ConsoleAdmin
from audit.models import Change, Entry
from audit.people.models import sign_in_name
from audit.people.roles import READERS, Role
from review import erasure, holds
from review.models import ErasureRequest, LegalHold


class ErasureForm(VerbForm):
    fragment_id = forms.CharField(
        label=_("One fragment"), required=False, help_text=_("Such as TF-00001.")
    )
    uri = forms.CharField(
        label=_("Or all of a person's"), required=False, help_text=_("Their sign-in name.")
    )
    asked = forms.BooleanField(label=_("The contributor asked for this, and it cannot be undone"))

    def clean_uri(self) -> str:
        return sign_in_name(typed) if (typed := self.cleaned_data["uri"]) else ""

    def clean(self) -> None:
        if bool(self.cleaned_data.get("fragment_id")) == bool(self.cleaned_data.get("uri")):
            raise forms.ValidationError(_("Give either a fragment or a person."))


class HoldForm(VerbForm):
    fragment_id = forms.CharField(
        label=_("Fragment"), required=False, help_text=_("Empty means all.")
    )
    reason = paragraph(_("Reason"), help_text=_("Name the matter, and no worker."))


@admin.register(ErasureRequest)
class ErasureAdmin(ConsoleAdmin):
    seen_by, added_by = (Role.ADMIN, Role.AUDITOR), (Role.ADMIN,)
    purpose = _("Erasures that were asked for. One that is not done waits for a legal hold to end.")
    when_empty = _("Nobody has asked for an erasure. Workers can do so on their own page.")
    list_display = ["__str__", "what", "requested_at", "done"]
    list_display_links = None
    list_select_related = ["fragment"]

    @admin.display(description=_("of"))
    def what(self, row: ErasureRequest) -> Any:
        return row.fragment or _("All of a person's contributions")

    def detail(self, request: HttpRequest, row: ErasureRequest) -> HttpResponse:
        return redirect("admin:review_erasurerequest_changelist")

    def add(self, request: HttpRequest) -> HttpResponse:
        form = ErasureForm(request)
        form.keep_workspace()

        def erase() -> erasure.Erased:
            if form.cleaned_data["uri"]:
                return erasure.erase_person(form.actor, **form.given("uri"))
            return erasure.erase_fragment(form.actor, **form.given("fragment_id"))

        if result := form.attempt(erase):
            return self.done(request, result.note)
        intro = _("What you name goes out of use at once, and its words are erased for good.")
        title = _("Erase on someone's behalf")
        return self.show_form(request, form, title, _("Erase"), intro=intro, is_drastic=True)


@admin.register(LegalHold)
class LegalHoldAdmin(ConsoleAdmin):
    seen_by, added_by = (Role.ADMIN, Role.AUDITOR), (Role.ADMIN,)
    purpose = _("A hold postpones erasure. It never postpones a withdrawal.")
    when_empty = _("There are no holds.")
    search_fields = ["reason"]
    list_display = ["ref", "sentence", "why", "standing"]

    def prepare_rows(self, request: HttpRequest, rows: list[Any]) -> None:
        """Who placed and released a hold is the chain's to say."""
        changes = Change.objects.filter(
            model=self.opts.label_lower, row__in=[str(row.pk) for row in rows]
        )
        wanted = [Q(workspace=w, seq=seq) for w, seq in changes.values_list("workspace", "seq")]
        any_of_them = Q(Q(pk__in=[]), *wanted, _connector=Q.OR)  # an empty Q would take every entry
        entries = list(Entry.objects.filter(any_of_them).order_by("seq"))
        story = list(zip(entries, history.entry_as_html(request, entries), strict=True))
        for row in rows:
            row.story = [
                (entry, sentence)
                for entry, sentence in story
                if (entry.workspace_id, entry.facts.get("hold")) == (row.workspace_id, row.ref)
            ]

    @admin.display(description=_("what happened"))
    def sentence(self, row: Any) -> str:
        told = ((sentence, date_format(localdate(entry.at))) for entry, sentence in row.story)
        return format_html_join("", "<div>{}<small>{}</small></div>", told)

    @admin.display(description=_("reason"))
    def why(self, row: LegalHold) -> str:
        return Truncator(row.reason).chars(120)

    @admin.display(description=_("standing"), ordering="released_at")
    def standing(self, row: LegalHold) -> Any:
        return _("Released") if row.released_at else _("In force")

    def add(self, request: HttpRequest) -> HttpResponse:
        form = HoldForm(request)
        form.keep_workspace()
        if form.submit(holds.place_hold):
            return self.done(request, _("The hold is in force."))
        return self.show_form(request, form, _("Place a legal hold"), _("Place it"))

    def detail(self, request: HttpRequest, row: Any) -> HttpResponse:
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        if released := form.attempt(lambda: holds.release_hold(actor, hold_id=row.ref)):
            return self.done(request, released.note)
        self.prepare_rows(request, [row])
        return self.show(
            request,
            "review/hold.html",
            _("Legal hold %s") % row.ref,
            form=form,
            hold=row,
            story=row.story,
            may_release=not row.released_at and scope.holds(request, row.workspace_id, Role.ADMIN),
            may_read_chain=scope.holds(request, row.workspace_id, *READERS),
        )
