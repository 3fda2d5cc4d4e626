"""API keys. Only a hash of each is kept."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain import clock
from audit.chain.governed import Guarded
from audit.inputs.texts import NAME_LIMIT
from audit.people.models import Participant, Workspace


class ApiKey(Guarded):
    recorded_fields = {
        1: "workspace participant key_id secret_hash label everywhere created_at expires_at "
        "revoked_at out_of_band"
    }

    workspace = models.ForeignKey(Workspace, models.PROTECT, verbose_name=_("workspace"))
    participant = models.ForeignKey(Participant, models.PROTECT, verbose_name=_("holder"))
    key_id = models.CharField(_("id"), max_length=16, unique=True)
    secret_hash = models.CharField(max_length=64)
    label = models.CharField(_("label"), max_length=NAME_LIMIT, blank=True)
    # Otherwise an admin of one workspace could mint a way into the holder's others.
    everywhere = models.BooleanField(_("works in all the holder's workspaces"))
    created_at = models.DateTimeField(_("created"))
    expires_at = models.DateTimeField(_("expires"), null=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True)

    class Meta:
        verbose_name = _("API key")

    def __str__(self) -> str:
        return self.key_id

    @property
    def validity(self) -> str:
        """Whether the key identifies its holder at all."""
        if self.revoked_at or self.out_of_band:
            return "revoked"
        has_expired = self.expires_at and self.expires_at <= clock.now(self.workspace_id)
        return "expired" if has_expired else "active"

    @property
    def state(self) -> str:
        """The key's state in this workspace. An ended key may still work in the holder's others."""
        if self.validity != "active":
            return self.validity
        for membership in self.participant.membership_set.all():  # lists prefetch these
            is_ended = membership.left_at or membership.last_ended_key >= self.pk
            if is_ended and membership.workspace_id == self.workspace_id:
                return "ended"
        return "active"


class KeyUse(models.Model):
    """When a key was last used, to the minute. Kept apart, as it is no change to the key."""

    key = models.OneToOneField(ApiKey, models.CASCADE, primary_key=True, related_name="use")
    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Key {self.key_id} at {self.at}"
