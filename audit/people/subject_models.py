"""Which member an access token stands for."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Guarded
from audit.people.models import Participant, Workspace

SUBJECT_LIMIT = 255  # as in OpenID Connect


class TokenSubject(Guarded):
    """Tokens from this issuer with this subject act as this member, in this workspace alone."""

    recorded_fields = {1: "workspace participant issuer subject created_at ended_at out_of_band"}

    workspace = models.ForeignKey(Workspace, models.PROTECT, verbose_name=_("workspace"))
    participant = models.ForeignKey(Participant, models.PROTECT, verbose_name=_("member"))
    issuer = models.TextField(_("issuer"))
    subject = models.CharField(_("subject"), max_length=SUBJECT_LIMIT, db_index=True)
    created_at = models.DateTimeField(_("mapped"))
    ended_at = models.DateTimeField(_("ended"), null=True)

    class Meta:
        verbose_name = _("token subject")

    def __str__(self) -> str:
        return self.subject
