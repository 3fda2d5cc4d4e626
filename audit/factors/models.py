"""The operator's leave to add a second factor. The factors themselves are allauth's rows."""

from django.db import models

from audit.people.models import Participant


class EnrolmentCode(models.Model):
    """Not governed, since it belongs to no one workspace. Only the site's key can make its hash."""

    participant = models.OneToOneField(Participant, models.PROTECT, primary_key=True)
    code_hash = models.CharField(max_length=64)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"An enrolment code, until {self.expires_at:%Y-%m-%d %H:%M}"
