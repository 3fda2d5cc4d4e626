"""Signing in, and setting a password."""

from collections.abc import Iterator
from typing import Any

from axes.utils import reset
from django.conf import settings
from django.contrib.auth import views
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import AuthenticationForm, PasswordResetForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.models import Participant
from metis_site.accounts import second_factor
from metis_site.notifications import account_mail


@login_required
def front_door(request: HttpRequest) -> HttpResponse:
    return redirect("admin:index" if scope.has_console(request) else "my:home")


class SignInForm(AuthenticationForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, label_suffix="", **kwargs)
        self.fields["username"].label = _("Sign-in name")

    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": _("That sign-in name and password do not match."),
    }


class SignIn(views.LoginView):
    form_class = SignInForm
    redirect_authenticated_user = True
    extra_context = {"provider": settings.METIS_OIDC.get("name")}

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Any other way in leads here, if it has left the person owing a code."""
        return self._to_the_code() or super().get(request, *args, **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        return self._to_the_code() or response

    def _to_the_code(self) -> HttpResponse | None:
        if second_factor.person_held(self.request) is None:
            return None
        return redirect(reverse("login_code", query={"next": self.get_success_url()}))


class ResetForm(PasswordResetForm):
    def get_users(self, email: str) -> Iterator[Participant]:
        """Also people who have no password yet: this is how they get their first."""
        people = Participant.objects.filter(email__iexact=email)
        return filter(account_mail.may_set_a_password, people)

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Django's own would try the mail once, inside the request."""
        for person in self.get_users(self.cleaned_data["email"]):
            account_mail.ask_for_a_password(person)


class SetPassword(views.PasswordResetConfirmView):
    def form_valid(self, form: Any) -> HttpResponse:
        person: Any = self.user
        reset(username=person.folded_uri)  # they have proved who they are, so lift any lock-out
        return super().form_valid(form)
