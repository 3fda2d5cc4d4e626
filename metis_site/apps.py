from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "metis_site"
    verbose_name = "Metis"
