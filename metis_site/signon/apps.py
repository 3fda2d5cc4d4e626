from django.apps import AppConfig


class SignOnConfig(AppConfig):
    name = "metis_site.signon"

    def ready(self) -> None:
        from audit.people import signatures
        from metis_site.signon.signing import AtTheProvider

        signatures.PROVIDERS.append(AtTheProvider())
