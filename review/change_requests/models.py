"""A request to change a procedure, and what came of it."""

from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Governed, Numbered
from audit.doors.arguments import NAME_LIMIT
from audit.models import Participant
from fragments.models import Fragment, Revision


class Standing(models.TextChoices):
    OPEN = "open", _("Waiting for a new revision")
    REVISED = "revised", _("The procedure has been revised")
    ABSORBED = "absorbed", _("Absorbed into the procedure")
    DECLINED = "declined", _("Closed without absorbing it")
    LAPSED = "lapsed", _("Ended with its fragment")


FIGURES = {
    "served": _("Times served"),
    "helped": _("Reports that it helped"),
    "harmed": _("Reports that it harmed"),
    "no_effect": _("Reports of no effect"),
    "not_used": _("Reports that it was not used"),
    "times_seen": _("Times seen in practice"),
    "counterexamples": _("Counterexamples"),
}


class ChangeRequest(Governed, Numbered):
    prefix = "CR"
    WORDS = ("proposal", "closing_note")
    recorded_fields = {
        1: "workspace number fragment wording procedure_pk procedure procedure_revision owner "
        "proposal evidence raised_by raised_at standing closed_at closing_note"
    }

    fragment = models.ForeignKey(Fragment, models.PROTECT, related_name="change_requests")
    wording = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    # No foreign key, because the request stays on record after its procedure is removed.
    procedure_pk = models.PositiveBigIntegerField()
    procedure = models.CharField(_("procedure"), max_length=NAME_LIMIT)
    procedure_revision = models.CharField(max_length=NAME_LIMIT, blank=True)
    owner = models.CharField(_("owner"), max_length=NAME_LIMIT, blank=True)
    proposal = models.TextField(blank=True)
    evidence = models.JSONField(help_text="The counts in `FIGURES`, when it was raised.")
    raised_by = models.ForeignKey(Participant, models.PROTECT, related_name="+")
    raised_at = models.DateTimeField(_("raised"))
    standing = models.CharField(_("standing"), max_length=16, choices=Standing, default="open")
    closed_at = models.DateTimeField(_("closed"), null=True)
    closing_note = models.TextField(blank=True)

    class Meta(Numbered.Meta):
        verbose_name = _("change request")
        constraints = [
            *Numbered.Meta.constraints,
            models.UniqueConstraint(
                "fragment",
                "procedure_pk",
                condition=models.Q(closed_at=None),
                name="one_open_request_a_procedure",
            ),
        ]

    @property
    def figures(self) -> list[tuple[Any, int]]:
        return [(label, self.evidence[n]) for n, label in FIGURES.items() if n in self.evidence]

    @property
    def parts(self) -> list[Governed]:
        """The rows on which what it quotes depends."""
        return [row for row in (self, self.wording, self.fragment.given_consent) if row]

    @property
    def may_quote(self) -> bool:
        """The request is sent outside Metis, so it quotes nothing that the worker took back."""
        consent = self.fragment.given_consent
        return consent is None or consent.status == "granted"
