"""What allauth calls when a person comes back from the provider."""

import logging
from typing import Any, NoReturn

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.http import HttpRequest

from audit.doors.language import for_the_reader as _
from audit.refusals import NotAllowed
from metis_site.accounts.signon import dialects, links, signing

logger = logging.getLogger(__name__)


class AccountAdapter(DefaultAccountAdapter):
    def get_login_stages(self) -> list[str]:
        """Metis asks for a second factor itself, however the person came in."""
        return []

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """Its "Successfully signed in" would be shown to someone who still owes a code."""


class Adapter(DefaultSocialAccountAdapter):
    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: Any) -> None:
        """Take the claims from where allauth would save them. Metis keeps no profile."""
        told = sociallogin.told = sociallogin.account.extra_data
        subject = told.get("id_token", {}).get(dialects.current().subject_claim)
        sociallogin.account.extra_data = {"subject": subject}  # as their access tokens have it

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        kept, token = sociallogin.state["data"], sociallogin.told.get("id_token", {})
        if (token.get("nonce"), token.get("sub")) != (kept["nonce"], sociallogin.account.uid):
            logger.error("The sign-on provider sent no ID token, or one for another request.")
            _fail(request, kept)
        if "signing" in kept:
            person = sociallogin.user if sociallogin.is_existing else None
            raise ImmediateHttpResponse(
                signing.finish_signing(request, kept["signing"], person, token)
            )
        if not dialects.current().admits(token, is_new=not sociallogin.is_existing):
            raise NotAllowed(_("That account is not one of this site's own. Choose another."))
        if not sociallogin.is_existing:
            links.link(sociallogin, token | sociallogin.told.get("userinfo", {}))
        if not sociallogin.user.is_active:
            raise NotAllowed(_("Your Metis account is disabled; ask the site's operator."))

    def on_authentication_error(
        self,
        request: HttpRequest,
        provider: Any,
        error: Any = None,
        exception: Exception | None = None,
        extra_context: Any = None,
    ) -> None:
        if exception:
            logger.error(
                "The sign-on provider gave no valid token; check METIS_OIDC_CLIENT_ID, "
                "METIS_OIDC_CLIENT_SECRET and this host's clock: %s",
                exception,
            )
        _fail(request, extra_context.get("state", {}).get("data", {}))


def _fail(request: HttpRequest, kept: dict[str, Any]) -> NoReturn:
    if "signing" in kept:
        said = "The sign-on provider did not confirm who you are"
        raise ImmediateHttpResponse(signing.unsigned(request, kept["signing"], said))
    raise NotAllowed(
        _(
            "The sign-on provider did not confirm who you are, or that took over ten minutes; "
            "start again."
        )
    )
