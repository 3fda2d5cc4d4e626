"""The services that the operator has set up for Apprise, and what each asks of a person."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from audit.inputs.language import for_the_reader
from audit.refusals import InvalidInput


@dataclass(frozen=True)
class Recipient:
    """Something that a person types. No pattern admits what could add a host or a target."""

    label: Any
    advice: Any
    input_type: str
    pattern: str
    ignored: str

    def read(self, typed: str) -> str:
        plain = re.sub(self.ignored, "", typed)
        if not re.fullmatch(self.pattern, plain):
            raise InvalidInput(for_the_reader(self.advice))
        return plain


_TYPED = {
    "{phone}": Recipient(
        _("Phone number"),
        _("Type your number with + and the country code first, such as +44 7700 900123."),
        "tel",
        r"\+[1-9][0-9]{6,14}",
        r"\(0\)|[\s().\-\u2010-\u2015\u202a-\u202e]",  # phones add direction marks to a copy
    ),
    "{username}": Recipient(
        _("Your name or id in that service"),
        _("Use only letters, digits, dots, dashes and underscores."),
        "text",
        r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}",
        r"^@",
    ),
}
_TOPIC = "{topic}"  # Metis makes one up, since anyone who knows a topic's name can follow it


@dataclass(frozen=True)
class Service:
    name: str
    label: str
    url: str
    blank: str  # the part of the URL that differs from person to person, if any

    @property
    def asks_for(self) -> Recipient | None:
        return _TYPED.get(self.blank)

    @property
    def has_topics(self) -> bool:
        return self.blank == _TOPIC

    @property
    def is_shared(self) -> bool:
        """Whether it is one channel that several people read."""
        return not self.blank

    def url_for(self, recipient: str) -> str:
        return self.url.replace(self.blank, quote(recipient, safe="")) if self.blank else self.url


def offered() -> dict[str, Service]:
    return {name: Service(name, **parts) for name, parts in settings.METIS_NOTIFY.items()}
