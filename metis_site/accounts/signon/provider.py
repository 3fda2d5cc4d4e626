"""Sending a person to the provider, and taking them back."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from allauth.account.utils import get_next_redirect_url
from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.providers.base import AuthProcess
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST
from requests import RequestException

from audit.refusals import Refusal
from metis_site.accounts.signon import dialects

logger = logging.getLogger(__name__)


class ProviderDown(Refusal):
    status = 503


@require_POST
def sign_in(request: HttpRequest) -> HttpResponse:
    return redirect_to_provider(request, next_url=get_next_redirect_url(request))


@require_GET
@never_cache
def callback(request: HttpRequest, provider_id: str) -> HttpResponse:
    adapter = _provider(request).get_oauth2_adapter(request)
    with _reaching_it():  # before the state is spent, so that reloading the page tries again
        adapter.get_client(request, adapter.get_provider().app)
    response: HttpResponse = OAuth2CallbackView.adapter_view(adapter)(request)
    return response


def redirect_to_provider(
    request: HttpRequest, next_url: str | None = None, **kept: Any
) -> HttpResponse:
    """`kept` stays in the session, and comes back as the `data` of allauth's state."""
    nonce = secrets.token_urlsafe(24)
    asked = dialects.current().to_ask() | {"nonce": nonce}
    with _reaching_it():
        response: HttpResponse = _provider(request).redirect(
            request, AuthProcess.LOGIN, next_url, {"nonce": nonce, **kept}, auth_params=asked
        )
    return response


def _provider(request: HttpRequest) -> Any:
    return get_adapter().get_provider(request, settings.METIS_OIDC["provider_id"])


@contextmanager
def _reaching_it() -> Iterator[None]:
    try:
        yield
    except (RequestException, KeyError) as error:
        logger.error("METIS_OIDC_ISSUER gave no usable discovery document: %s", error)
        raise ProviderDown("The sign-on provider cannot be reached just now; try again.") from error
