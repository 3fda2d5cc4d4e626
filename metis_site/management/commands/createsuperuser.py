"""Stands in for Django's command, whose superuser could do nothing here."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError


class Command(BaseCommand):
    help = "Not used by Metis, where all rights come from roles in a workspace."

    def handle(self, *args: Any, **options: Any) -> None:
        raise CommandError(
            "A superuser has no rights in Metis; run `metis member add human:NAME --role admin`, "
            "then `metis changepassword human:NAME`."
        )
