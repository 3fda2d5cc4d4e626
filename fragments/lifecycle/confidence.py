"""Confidence: a summary of the evidence, in hundredths. It orders guidance and grants nothing."""

from dataclasses import dataclass

from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

FLOOR, CEILING = 5, 95


class Strength(models.TextChoices):
    NONE = "none", gettext_lazy("None")
    WEAK = "weak", gettext_lazy("Weak")
    MODERATE = "moderate", gettext_lazy("Moderate")
    STRONG = "strong", gettext_lazy("Strong")


_START = {Strength.NONE: 10, Strength.WEAK: 25, Strength.MODERATE: 45, Strength.STRONG: 65}


@dataclass(frozen=True)
class Term:
    reason: str
    points: int

    @property
    def signed(self) -> str:
        return f"{self.points / 100:+.2f}"


def terms(strength: Strength, cases: int, linked_outcome: bool, counterexamples: int) -> list[Term]:
    """How the confidence adds up, for a reviewer to follow."""
    found = [
        Term(_("%(strength)s evidence") % {"strength": strength.label}, _START[strength]),
        Term(_("Cases after the first (six count at most)"), 4 * min(max(cases - 1, 0), 6)),
        Term(_("A linked outcome"), 5 * linked_outcome),
        Term(_("Counterexamples (four count at most)"), -8 * min(counterexamples, 4)),
    ]
    total = sum(term.points for term in found)
    found.append(Term(_("Kept between 0.05 and 0.95"), min(max(total, FLOOR), CEILING) - total))
    return [term for term in found if term.points]
