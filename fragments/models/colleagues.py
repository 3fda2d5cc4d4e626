"""A contributor's consent to be read by colleagues, which no other consent includes."""

from django.db import models

from audit.chain.governed import Guarded
from audit.models import Workspace
from fragments.models.consent_wording import Worded
from fragments.models.fragment import Fragment, Revision


class ColleagueConsent(Guarded, Worded):
    """It covers the words of one revision, and no rewording. Taking it back deletes the row."""

    recorded_fields = {1: "workspace fragment revision by_name granted_at out_of_band"}
    recorded_fields[2] = f"{recorded_fields[1]} language wording_digest"

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    fragment = models.ForeignKey(Fragment, models.PROTECT, related_name="colleague_consents")
    revision = models.OneToOneField(Revision, models.PROTECT, related_name="+")
    by_name = models.BooleanField(default=False)
    granted_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Consent for colleagues to read {self.revision}"
