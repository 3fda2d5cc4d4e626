"""The pages on which a person gives, adds and removes their second factor."""

import time
from typing import Any

from django import forms
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.views import RedirectURLMixin, redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.decorators import method_decorator
from django.utils.translation import gettext as _
from django.views import View
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from audit.doors import scope
from audit.doors.forms import VerbForm, code_field, password_field
from audit.models import Participant
from audit.people import factor_enrolment, second_factors, signatures

_OFFERED = "offered_factor"


class CodeForm(VerbForm):
    code = code_field()


class ChangeForm(CodeForm):
    """Asks for the password too, of those who have one."""

    field_order = ["password", "enrolment_code", "code"]

    def __init__(self, request: HttpRequest, *, with_enrolment_code: bool = False) -> None:
        super().__init__(request)
        if scope.person(request).has_usable_password():
            self.fields["password"] = password_field()
        if with_enrolment_code:
            self.fields["enrolment_code"] = forms.CharField(
                label=_("Enrolment code"),
                help_text=_("The site's operator gives you this, in person."),
                max_length=40,
                widget=forms.TextInput({"autocomplete": "off", "class": "code"}),
            )
        self.order_fields(self.field_order)

    def clean_password(self) -> None:
        typed = self.cleaned_data["password"]
        if not signatures.is_their_password(self.request, scope.person(self.request), typed):
            raise forms.ValidationError(_("That is not your password."))


@method_decorator([never_cache, sensitive_post_parameters()], name="dispatch")
class SignInCode(RedirectURLMixin, View):
    next_page = "front_door"

    def get(self, request: HttpRequest) -> HttpResponse:
        if (person := person_held(request)) is None:
            return redirect_to_login(self.get_success_url())
        form = CodeForm(request)
        form.fields["code"].widget.attrs["autofocus"] = True
        if form.attempt(lambda: release_sign_in(request, person, form.cleaned_data["code"])):
            return redirect(self.get_success_url())
        context = {"title": _("Sign in"), "form": form, "name": person.uri.removeprefix("human:")}
        return render(request, "registration/login_code.html", context)

    post = get


@login_required
@never_cache
@sensitive_post_parameters()
def manage(request: HttpRequest) -> HttpResponse:
    me = scope.person(request)
    if factor := second_factors.factors_of(me).first():
        return _remove(request, me, factor)
    if signatures.fields_for(me) == ():
        return _show(request)  # the provider asks for whatever factors it wants
    return _add(request, me)


def _add(request: HttpRequest, me: Participant) -> HttpResponse:
    # A fresh secret for each visit, so that one which a passer-by has seen is not the one enrolled.
    secret = second_factors.unseal(me.pk, request.session.get(_OFFERED, ""))
    if request.method != "POST" or secret is None:
        secret = second_factors.new_secret()
        request.session[_OFFERED] = second_factors.seal(me.pk, secret)
    form = ChangeForm(request, with_enrolment_code=factor_enrolment.needs_the_operator(me))

    def add() -> HttpResponse:
        typed = form.cleaned_data
        factor_enrolment.add(me, secret, typed["code"], typed.get("enrolment_code", ""))
        del request.session[_OFFERED]
        factor_enrolment.end_sessions(me, but=request.session.session_key)
        return _done(request, _("Your second factor is set up."))

    in_fours = " ".join(secret[at : at + 4] for at in range(0, len(secret), 4))
    picture = _qr_code(second_factors.totp_address(me, secret))
    return form.attempt(add) or _show(request, form=form, secret=in_fours, picture=picture)


def _remove(request: HttpRequest, me: Participant, factor: Any) -> HttpResponse:
    if request.method == "POST" and "remove" not in request.POST:
        return redirect("second_factor")  # the form that added it, sent a second time
    form = ChangeForm(request)

    def remove() -> HttpResponse:
        factor_enrolment.remove(me, form.cleaned_data["code"])
        return _done(request, _("Your second factor is removed."))

    return form.attempt(remove) or _show(request, form=form, factor=factor)


def _qr_code(address: str) -> str:
    import segno  # few requests need it

    return segno.make_qr(address, error="m").svg_data_uri(light="white", scale=4)


def _show(request: HttpRequest, **context: Any) -> HttpResponse:
    context["title"] = _("Second factor")
    return render(request, "registration/second_factor.html", context)


def _done(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("front_door")


# Holds back the sign-in of someone who has a second factor, until they have given its code.
#
# It hears of every Django sign-in, so no way in can forget to ask. While a sign-in is held, the
# session is nobody's.

WAITS_SECONDS = 300

_HELD = "held_sign_in"
_SIGNED_IN = (auth.SESSION_KEY, auth.HASH_SESSION_KEY, auth.BACKEND_SESSION_KEY)


def hold_sign_in(request: HttpRequest, user: Participant, **_: Any) -> None:
    request.session.pop(_HELD, None)
    if second_factors.has_factor(user) and getattr(request, "gave_a_code", None) != user:
        request.session[_HELD] = [time.time(), *map(request.session.pop, _SIGNED_IN)]
        request.user = AnonymousUser()


def person_held(request: HttpRequest) -> Participant | None:
    """Whose code is awaited. A change of password in the meantime ends the wait."""
    if _HELD not in request.session:
        return None
    since, pk, password_mark, _backend = request.session[_HELD]
    person = Participant.objects.filter(pk=pk, is_active=True).first()
    if person is None or abs(time.time() - since) > WAITS_SECONDS:
        return None
    is_current = password_mark == person.get_session_auth_hash() and second_factors.has_factor(
        person
    )
    return person if is_current else None


def release_sign_in(request: HttpRequest, person: Participant, code: str) -> Participant:
    second_factors.prove(person, code)
    vars(request)["gave_a_code"] = person
    auth.login(request, person, request.session[_HELD][-1])
    return person
