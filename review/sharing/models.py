"""A share, on its origin's chain; the copy, on the recipient's; and the news between them."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Governed, Guarded, Numbered
from audit.models import Workspace
from fragments.models import Fragment, Revision
from fragments.models.fragment import Worded


class Standing(models.TextChoices):
    OFFERED = "offered", _("Waiting for the contributor")
    AGREED = "agreed", _("Agreed by the contributor")
    DECLINED = "declined", _("Declined by the contributor")
    LAPSED = "lapsed", _("Lapsed, as the fragment changed or came into doubt")
    WITHDRAWN = "withdrawn", _("Taken back by the contributor")
    ENDED = "ended", _("Ended by a reviewer")
    RECALLED = "recalled", _("Recalled for a safety concern")


class Share(Guarded, Numbered, Worded):
    """An offer of one revision to one workspace, and then the contributor's consent to that."""

    prefix = "SH"
    recorded_fields = {
        1: "workspace number fragment revision recipient standing offered_at agreed_at closed_at "
        "language wording_digest out_of_band"
    }

    fragment = models.ForeignKey(Fragment, models.PROTECT, related_name="shares")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    recipient = models.ForeignKey(Workspace, models.PROTECT, related_name="+")
    standing = models.CharField(_("standing"), max_length=16, choices=Standing, default="offered")
    offered_at = models.DateTimeField(_("offered"))
    agreed_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)

    class Meta(Numbered.Meta):
        verbose_name = _("share")

    @property
    def copied(self) -> Fragment | None:
        copy = getattr(self, "copy", None)
        return copy.fragment if copy else None


class Copy(Governed):
    """Says that a fragment came from another workspace."""

    recorded_fields = {1: "workspace fragment share"}

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    fragment = models.OneToOneField(Fragment, models.PROTECT)
    share = models.OneToOneField(Share, models.PROTECT)

    def __str__(self) -> str:
        return f"{self.fragment}, from {self.share.workspace_id}"

    @classmethod
    def share_of(cls, fragment: Fragment) -> Share | None:
        """The share by which a fragment came, if it is a copy."""
        return Share.objects.filter(copy__fragment=fragment).first()

    @classmethod
    def is_cut_off(cls) -> models.Exists:
        """Filters fragments. The gate reads the origin itself, and so waits for no news."""
        stands = models.Q(
            share__closed_at=None,
            share__out_of_band=False,
            share__fragment__consent__withdrawn_at=None,
        )
        return models.Exists(cls.objects.filter(~stands, fragment=models.OuterRef("pk")))


class ShareNews(models.Model):
    """What one side of a share has recorded, and the other, in `workspace`, has yet to act on."""

    class Kind(models.TextChoices):
        ARRIVE = "arrive"
        WITHDRAW = "withdraw"
        RETIRE = "retire"
        RECALL = "recall"
        ERASE = "erase"
        REVIEW = "review"

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+")
    share = models.ForeignKey(Share, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=16, choices=Kind)
    reason = models.TextField(blank=True, help_text="Metis's own sentence, for the reviewers.")

    def __str__(self) -> str:
        return f"{self.kind} {self.share}"
