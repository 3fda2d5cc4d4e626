from typing import Any

from django.apps import AppConfig


class SignOnConfig(AppConfig):
    name = "metis_site.accounts.signon"

    def ready(self) -> None:
        from audit.people import callers, signatures, subjects
        from metis_site.accounts.signon import links
        from metis_site.accounts.signon.signing import ProviderSigning

        signatures.PROVIDERS.append(ProviderSigning())
        subjects.SIGNS_IN_AS.append(links.signs_in_as)
        callers.TOKEN_CHECKS.append(_subject_of)


def _subject_of(token: str, channel: Any) -> str:
    from metis_site.accounts.signon import access_tokens  # commands need no HTTP client

    return access_tokens.subject_of(token, channel)
