"""The words that ask for consent. A page shows these very sentences, and a consent records them."""

from typing import Any

from django.core import signing
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from fragments.lifecycle.consent_wording import Shown

FOR_AGENTS = (
    _("Reviewers read these words. If they approve, AI agents may use them as guidance."),
    _("Agents never get your name, and Metis does not rate anyone."),
    _("You can withdraw at any time, without a reason. Saying no is fine."),
)
FOR_COLLEAGUES = (
    _(
        "If you say yes, any worker here can read these words on the page of a machine that they "
        "apply to, while reviewers keep them in use."
    ),
    _(
        "A yes covers only the words above. If they are reworded, colleagues see nothing new "
        "until you agree again."
    ),
    _("Your choice does not change what agents get."),
)

_FIELD = "consent_shown"


def lines(*sentences: Any) -> str:
    return "\n".join(map(str, sentences))


def sealed(shown: Shown) -> str:
    """For the form to carry, since the language or a translation can change before it is sent."""
    return signing.dumps(shown, salt=_FIELD, compress=True)


def unsealed(data: QueryDict) -> Shown | None:
    try:
        return Shown(*signing.loads(data.get(_FIELD, ""), salt=_FIELD))
    except signing.BadSignature:
        return None
