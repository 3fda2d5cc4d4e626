"""Console pages for the sheet of invitations, shared tablets and badge numbers."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import formats, timezone
from django.utils.translation import gettext_lazy as _

from audit.chain import clock
from audit.doors import scope
from audit.doors.forms import VerbForm
from audit.doors.pages import ConsoleAdmin, ConsolePage, register_page
from audit.models import Invitation, Participant, Workspace
from audit.people import invitations
from audit.people.roles import MEMBER_READERS, Role
from audit.refusals import Conflict, NotAllowed, NotFound
from metis_site.entry import badges, tablets
from metis_site.entry.models import Tablet
from metis_site.workers import languages

ON_ONE_SHEET = 60


def _qr_code(url: str) -> str:
    import segno

    return segno.make_qr(url, error="m").svg_data_uri(light="white", omitsize=True)


@register_page
class InvitationsPage(ConsolePage):
    name, route, title = "invitations", "audit/invitations/", _("Invitations")
    seen_by = (Role.ADMIN,)

    def get(self, request: HttpRequest) -> HttpResponse:
        workspace = scope.here(request)
        sought = request.GET.get("q", "").strip()
        named = Q(uri__icontains=sought) | Q(display_name__icontains=sought)
        until = invitations.open_until(workspace.pk)
        waiting = invitations.invitable(workspace.pk).filter(named)
        people = sorted(waiting, key=lambda one: (one.has_usable_password(), one.pk in until))
        listed = {person.uri: person for person in people[:ON_ONE_SHEET]}
        new = [person for person in listed.values() if not person.has_usable_password()]
        uninvited = [person.uri for person in new if person.pk not in until]

        # A reload of the sheet posts this again, and must not cancel what was just printed.
        form = VerbForm(request, initial={"made": self._made_in(workspace)})
        form.fields["people"] = forms.MultipleChoiceField(
            label=_("Workers"),
            choices=[(uri, self._label(p, until.get(p.pk))) for uri, p in listed.items()],
            widget=forms.CheckboxSelectMultiple,
            required="all" not in request.POST,
        )
        form.fields["days"] = forms.IntegerField(
            label=_("Days until they expire"),
            initial=invitations.USUAL_DAYS,
            min_value=1,
            max_value=invitations.MOST_DAYS,
        )
        form.fields["language"] = forms.ChoiceField(
            label=_("Language of the slips"), choices=settings.LANGUAGES, required=False
        )
        form.keep_workspace()
        form.fields["made"] = forms.IntegerField(widget=forms.HiddenInput)
        if form.is_bound and form.data.get("made") != str(form.initial["made"]):
            said = _("Invitations were made after you opened that page, so no more were made now.")
            messages.warning(request, said)
            return redirect(request.get_full_path())
        if form.is_valid():
            chosen = uninvited if "all" in request.POST else form.cleaned_data["people"]
            days = form.cleaned_data["days"]
            language = form.cleaned_data["language"] or settings.LANGUAGE_CODE
            if slips := self._slips(workspace, [listed[uri] for uri in chosen], days, language):
                join_url = settings.METIS_BASE_URL + reverse("entry:join")
                return self.show(
                    "entry/sheet.html",
                    language=language,
                    slips=slips,
                    join_url=join_url,
                    workspace=workspace,
                )
        return self.show(
            "entry/invite.html",
            form=form,
            workspace=workspace,
            sought=sought,
            listed=len(listed),
            unlisted=len(people) - len(listed),
            uninvited=len(uninvited),
        )

    post = get

    def _slips(
        self, workspace: Workspace, people: list[Participant], days: int, language: str
    ) -> list[dict[str, Any]]:
        actor, slips = scope.actor_in(self.request, workspace), []
        for person in people:
            try:
                made = invitations.invite(actor, uri=person.uri, days=days)
            except (Conflict, NotAllowed, NotFound) as refusal:
                messages.warning(self.request, str(refusal))
                continue
            languages.note_slip(person, language)
            name = person.uri.removeprefix("human:")
            slips.append({"person": person, "name": name, "made": made, "qr": _qr_code(made.url)})
        return slips

    def _made_in(self, workspace: Workspace) -> int:
        return Invitation.objects.filter(workspace=workspace).count()

    def _label(self, person: Participant, until: Any) -> str:
        name = person.uri.removeprefix("human:")
        if person.display_name:
            name = f"{person.display_name} ({name})"
        if person.has_usable_password():
            name = _("%(name)s, for a forgotten password") % {"name": name}
        if until is None:
            return name
        day = formats.date_format(timezone.localtime(until))
        return _("%(name)s, invited until %(day)s") % {"name": name, "day": day}


@admin.register(Tablet)
class TabletAdmin(ConsoleAdmin):
    seen_by, added_by = MEMBER_READERS, (Role.ADMIN,)
    purpose = _("Workers sign in on these with a badge number and a PIN, to their own pages only.")
    when_empty = _("There are no shared tablets yet.")
    search_fields = ["name"]
    list_display = ["name", "ref", "standing", "enrolled_at"]
    list_select_related = ["workspace__chain"]

    @admin.display(description=_("state"))
    def standing(self, row: Tablet) -> Any:
        if row.revoked_at or row.out_of_band:
            return _("Revoked")
        if row.enrolled_at:
            return _("In use")
        is_late = row.code_expires_at <= clock.time_of(row.workspace.chain)
        return _("Its code has expired") if is_late else _("Waiting for its code")

    def add(self, request: HttpRequest) -> HttpResponse:
        form = VerbForm(request)
        form.fields["name"] = forms.CharField(
            label=_("Name"), help_text=_("Say where it is, so that you know which one to revoke.")
        )
        form.keep_workspace()
        if new := form.submit(tablets.add_tablet):
            url = settings.METIS_BASE_URL + reverse("entry:enrol")
            title = _("Type this code on the tablet")
            return self.show(
                request, "entry/new_tablet.html", title, new=new, url=url, qr=_qr_code(url)
            )
        return self.show_form(request, form, _("Add a shared tablet"), _("Add the tablet"))

    def detail(self, request: HttpRequest, row: Tablet) -> HttpResponse:
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        if form.attempt(lambda: tablets.revoke_tablet(actor, tablet_id=row.ref)):
            return self.done(request, _("The tablet is revoked."))
        may_revoke = not row.revoked_at and scope.holds(request, row.workspace_id, Role.ADMIN)
        return self.show_form(
            request,
            form,
            row.name,
            _("Revoke the tablet") if may_revoke else None,
            subtitle=f"{row.ref} · {self.standing(row)} · {row.workspace}",
            intro=_("Revoking signs out whoever is using it, and no PIN works on it again."),
            is_drastic=True,
        )


@register_page
class FreeBadgePage(ConsolePage):
    name, route, title = "free_badge", "metis_site/free-badge/", _("Free a badge number")
    seen_by = (Role.ADMIN,)

    def get(self, request: HttpRequest) -> HttpResponse:
        form = VerbForm(request)
        form.fields["number"] = forms.CharField(label=_("Badge number"))
        form.keep_workspace()
        if form.submit(badges.free_badge):
            messages.success(request, _("The number is free, and its PIN is erased."))
            return redirect("admin:free_badge")
        intro = _("For a number that someone mistyped, or a badge that has changed hands.")
        return self.show("console/form.html", form=form, intro=intro, button=_("Free the number"))

    post = get
