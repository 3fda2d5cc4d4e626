from django.conf import settings
from django.urls import path

from metis_site.accounts.signon import provider

urlpatterns = [
    path("", provider.sign_in, name="sign_on"),
    path(
        "callback/",
        provider.callback,
        {"provider_id": settings.METIS_OIDC["provider_id"]},
        name="openid_connect_callback",  # allauth reverses this name, with that argument
    ),
]
