"""Using an invitation, signing in on a tablet, and choosing a PIN and where notices go."""

from typing import Any

from axes.utils import reset
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from audit.doors import scope
from audit.models import Invitation, Participant
from audit.people import invitations, signatures
from audit.people.roles import Role
from audit.refusals import NotAllowed, NotFound
from metis_site.entry import badges, forms, guesses, sessions, tablets
from metis_site.notifications import outbox, subscriptions
from metis_site.workers import languages


@never_cache
@sensitive_post_parameters()
def join_by_code(request: HttpRequest) -> HttpResponse:
    form = forms.CodeForm(request)
    if invitation := form.attempt(lambda: _invitation_with(form.cleaned_data["code"])):
        return _choose_a_password(request, invitation, form.cleaned_data["code"])
    return _show(request, "join", _("Use your invitation"), form=form)


@never_cache
@sensitive_post_parameters()
def join_by_link(request: HttpRequest, token: str) -> HttpResponse:
    """Opening it changes nothing, since scanners and chat previews open links too."""
    if (invitation := invitations.with_link(token)) is None:
        raise NotFound(_("This link is not an invitation. Check that it was copied whole."))
    return _choose_a_password(request, invitation)


@never_cache
@sensitive_post_parameters()
def enrol_tablet(request: HttpRequest) -> HttpResponse:
    form = forms.CodeForm(request)
    if cookie := form.attempt(lambda: tablets.enrol(form.cleaned_data["code"])):
        sessions.sign_out(request)
        response = redirect("entry:tablet")
        sessions.remember(response, cookie)
        return response
    return _show(request, "enrol", _("Set up a shared tablet"), form=form)


@never_cache
@sensitive_post_parameters()
def tablet(request: HttpRequest) -> HttpResponse:
    if (here := sessions.tablet_of(request)) is None:
        return redirect("entry:enrol")
    if request.user.is_authenticated and request.method != "POST":
        return redirect("my:home")
    form = forms.PinForm(request)
    if person := form.attempt(lambda: badges.holder(here, **form.cleaned_data)):
        sessions.sign_in_by_pin(request, person)
        wanted = request.GET.get("next", "")
        is_here = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
        response = redirect(wanted if is_here else "my:home")
        sessions.remember(response, request.COOKIES[sessions.COOKIE])
        return response
    return _show(request, "tablet", _("Sign in with your badge"), form=form)


@require_POST
def still_here(request: HttpRequest) -> HttpResponse:
    """A page calls this while someone types or scrolls. Any request puts off the sign-out."""
    return HttpResponse(status=204 if request.user.is_authenticated else 401)


@login_required
@never_cache
@sensitive_post_parameters()
def badge(request: HttpRequest) -> HttpResponse:
    me, workspaces = scope.person(request), scope.workspaces(request, Role.WORKER)
    if not workspaces:
        raise NotAllowed(_("Only workers can sign in on a shared tablet."))
    if "remove" in request.POST:
        badges.forget(me)
        return _done(request, _("Your badge number and PIN are erased."))
    if sessions.is_by_pin(request) and signatures.provider_of(me):
        raise NotAllowed(_("To change your PIN, sign in on another device."))
    held = list(me.badge_set.select_related("workspace"))
    form = forms.BadgeForm(request, initial={"number": held[0].number if held else ""})
    form.choose_workspace(workspaces)
    if form.submit(badges.set_badge):
        return _done(request, _("You can now sign in on a shared tablet with your badge and PIN."))
    has_ended = any(row.failures >= badges.MOST_PIN_FAILURES for row in held)
    title = _("Your badge and PIN")
    return _show(request, "badge", title, form=form, badges=held, has_ended=has_ended)


@login_required
@never_cache
def notices(request: HttpRequest) -> HttpResponse:
    me = scope.person(request)
    if "stop" in request.POST:
        subscriptions.unsubscribe(me, request.POST.get("service", ""))
        messages.success(request, _("Notices no longer go there."))
        return redirect("entry:notices")
    if "test" in request.POST:
        outbox.send_test(me, request.POST.get("service", ""))
        messages.success(request, _("A test is on its way."))
        return redirect("entry:notices")
    chosen = dict(me.subscription_set.values_list("service", "recipient"))
    shown = [
        forms.ServiceForm(request, service, initial={"recipient": chosen.get(service.name)})
        for service in subscriptions.open_to(me)
    ]
    for form in shown:
        if _subscribe(request, form):
            messages.success(request, _("Notices will go there from now on."))
            return redirect("entry:notices")
    return _show(request, "notices", _("Where your notices go"), forms=shown, chosen=chosen)


def _subscribe(request: HttpRequest, form: forms.ServiceForm) -> object:
    return form.attempt(
        lambda: subscriptions.subscribe(
            scope.person(request), service=form.service.name, **form.cleaned_data
        )
    )


def _invitation_with(code: str) -> Invitation:
    guesses.CODES.charge()
    if (invitation := invitations.with_code(code)) is None:
        raise NotFound(_("That code is not right. Check it against your invitation."))
    guesses.CODES.refund()
    invitations.check(invitation)
    return invitation


def _choose_a_password(
    request: HttpRequest, invitation: Invitation, code: str = ""
) -> HttpResponse:
    with languages.of_the_slip(request, invitation.participant):
        invitations.check(invitation)
        response = _password_page(request, invitation, code)
        response.headers["Content-Language"] = str(get_language())
    return response


def _password_page(request: HttpRequest, invitation: Invitation, code: str) -> HttpResponse:
    is_posted = "new_password1" in request.POST
    form = forms.FirstPasswordForm(request, bound=is_posted, initial={"code": code})
    if not (needs_pin := invitations.needs_pin(invitation)):
        del form.fields["pin"]

    def accept() -> Participant:
        typed = form.cleaned_data
        if needs_pin:
            badges.check_pin(invitation.participant, invitation.workspace_id, typed["pin"])
        return invitations.accept(invitation, typed["new_password1"], gave_pin=needs_pin)

    person = form.attempt(accept)
    name = invitation.participant.uri.removeprefix("human:")
    if person is None:
        title = _("Choose your password")
        return _show(request, "password", title, form=form, invitation=invitation, name=name)
    reset(username=person.folded_uri)  # they have proved who they are, so lift any lock-out
    sessions.sign_out(request)
    auth.login(request, person, "django.contrib.auth.backends.ModelBackend")
    said = _("Your password is set. Your sign-in name is %(name)s.")
    messages.success(request, said % {"name": name})
    return redirect("entry:badge" if sessions.tablet_of(request) else "front_door")


def _show(request: HttpRequest, page: str, title: str, **context: Any) -> HttpResponse:
    status = getattr(context.get("form"), "status", 200)
    return render(request, f"entry/{page}.html", {"title": title, **context}, status=status)


def _done(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("my:home")
