"""Joins the pure condition sentences to the language of the page that is being drawn."""

from django.utils.formats import get_format
from django.utils.translation import gettext

from fragments.conditions.sentences import Voice


def readers_voice() -> Voice:
    return Voice(gettext, get_format("DECIMAL_SEPARATOR"))
