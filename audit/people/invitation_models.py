"""Invitations. Only hashes of the link and the code are kept."""

from django.db import models

from audit.chain.governed import Guarded, Numbered
from audit.people.models import Participant


class Invitation(Guarded, Numbered):
    prefix = "INV"
    recorded_fields = {
        1: "workspace number participant by_operator link_hash code_hash password_mark "
        "created_at expires_at used_at cancelled_at out_of_band"
    }

    participant = models.ForeignKey(Participant, models.PROTECT)
    by_operator = models.BooleanField()
    link_hash = models.CharField(max_length=64, unique=True)
    code_hash = models.CharField(max_length=64, unique=True)
    # A digest of the password that it may replace. Setting one in any other way ends it.
    password_mark = models.CharField(max_length=64)
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)
    cancelled_at = models.DateTimeField(null=True)
