"""The worker's forms, in plain words."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.db import models
from django.http import HttpRequest
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from audit.chain.digests import salted_digest
from audit.console.forms import Outcome, VerbForm, paragraph
from audit.inputs.texts import ACCOUNT_LIMIT, NOTE_LIMIT
from audit.people.actors import Actor
from audit.refusals import Conflict, InvalidInput, Refusal, Unavailable
from fragments.lifecycle import colleagues, consent_wording
from fragments.lifecycle.colleagues import Readership
from fragments.lifecycle.consent_wording import Shown
from fragments.models import ColleagueConsent, Fragment
from fragments.models.fragment import Attribution
from metis_site.worker_pages import consent_text
from review.forms import ContestForm

_NOTES = ("rationale", "free_text")


class WorkerForm(VerbForm):
    def refuse(self, refusal: Refusal) -> None:
        """A conflict's own sentence is translated. Other refusals are worded for programmers."""
        name = refusal.field.partition(".")[0]
        if isinstance(refusal, Conflict):
            self.add_error(None, str(refusal))
        elif isinstance(refusal, InvalidInput):
            self.add_error(name if name in self.fields else None, self._unreadable(name))
        elif isinstance(refusal, Unavailable):
            self.add_error(None, _("Metis is busy, and nothing was saved. Please try again."))
        else:
            self.add_error(None, _("That is no longer open to you, so this was not saved."))

    def _unreadable(self, name: str) -> Any:
        length = len(str(self.cleaned_data.get(name, "")))
        limit = NOTE_LIMIT if name in _NOTES else ACCOUNT_LIMIT
        if length > limit:
            said = _("This is too long. Its length is %(length)d, and the limit is %(limit)d.")
            return said % {"length": length, "limit": limit}
        return _("Metis cannot keep this as it is written. Please type it again, in plain words.")


class ObjectionForm(WorkerForm, ContestForm):
    pass


class Readers(models.TextChoices):
    NOBODY = "no", _("No, colleagues may not read them")
    UNNAMED = "unnamed", _("Yes, without my name")
    NAMED = "named", _("Yes, and credit me by name")

    @classmethod
    def of(cls, consent: ColleagueConsent | None) -> "Readers":
        return cls.NOBODY if consent is None else cls.NAMED if consent.by_name else cls.UNNAMED


def _readers_field(*, required: bool) -> forms.ChoiceField:
    return forms.ChoiceField(
        label=_("May colleagues read these words on a machine's page?"),
        help_text=_(
            "This is a separate choice, and you can take it back at any time. Colleagues may know "
            "you by your words. If you show your name, reviewers may come to know it too."
        ),
        widget=forms.RadioSelect,
        choices=Readers.choices,
        initial=Readers.NOBODY,
        required=required,
    )


class WordedForm(WorkerForm):
    """A consent that it leads to records what its page said, and in which language."""

    terms_for_agents: tuple[Any, ...] = ()
    terms_for_colleagues: tuple[Any, ...] = ()

    @property
    def sealed_wording(self) -> str:
        return consent_text.sealed(self._wording())

    def attempt(self, act: Callable[[], Outcome]) -> Outcome | None:
        with consent_wording.showing(consent_text.unsealed(self.request.POST) or self._wording()):
            return super().attempt(act)

    def _wording(self) -> Shown:
        tick = [self.fields["consent"].label] if "consent" in self.fields else []
        asked = _readers_field(required=False)
        return Shown(
            str(get_language()),
            consent_text.lines(*self.terms_for_agents, *tick),
            consent_text.lines(
                *self.terms_for_colleagues, asked.label, asked.help_text, *Readers.labels
            ),
        )


class ColleaguesForm(WordedForm):
    terms_for_colleagues = consent_text.FOR_COLLEAGUES
    colleagues = _readers_field(required=True)
    shown = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, request: HttpRequest, fragment: Fragment) -> None:
        self.fragment, self.words = fragment, [one.account for one in fragment.wordings]
        given = colleagues.in_force([fragment]).get((fragment.pk, self.words[0]))
        shown = salted_digest("", self.words)
        super().__init__(request, initial={"colleagues": Readers.of(given), "shown": shown})

    def clean(self) -> None:
        """A yes holds only for the words that were on the page. A no always holds."""
        says_no = self.cleaned_data.get("colleagues") == Readers.NOBODY
        if not says_no and self.cleaned_data.get("shown") != self.initial["shown"]:
            self.data = {**self.request.POST.dict(), "shown": self.initial["shown"]}
            self.add_error(None, _("The words have changed. Read them again, and then choose."))

    def save(self, actor: Actor) -> Readership:
        chosen, ref = self.cleaned_data["colleagues"], self.fragment.ref
        if chosen == Readers.NOBODY:
            return colleagues.stop_colleagues_reading(actor, fragment_id=ref)
        return colleagues.let_colleagues_read(
            actor, fragment_id=ref, words=self.words, by_name=chosen == Readers.NAMED
        )


class ConsentForm(WordedForm):
    terms_for_agents = consent_text.FOR_AGENTS
    attribution = forms.ChoiceField(
        label=_("How should reviewers see you?"),
        widget=forms.RadioSelect,
        choices=Attribution.choices,
        initial=Attribution.ROLE,
    )
    consent = forms.BooleanField(
        label=_("I agree that these words are kept and used in this way"),
        error_messages={"required": _("Tick this to agree. Nothing is kept without it.")},
    )
    colleagues = _readers_field(required=False)

    def settle_readers(self, actor: Actor, fragment_id: str) -> None:
        """Apply the separate choice about colleagues to the words that have just been kept."""
        fragment = Fragment.with_ref(actor.workspace.pk, fragment_id).get()
        chosen, words = self.cleaned_data["colleagues"], fragment.agreed.account
        if chosen in (Readers.UNNAMED, Readers.NAMED):
            colleagues.let_colleagues_read(
                actor, fragment_id=fragment_id, words=[words], by_name=chosen == Readers.NAMED
            )
        elif chosen and (fragment.pk, words) in colleagues.in_force([fragment]):
            colleagues.stop_colleagues_reading(actor, fragment_id=fragment_id)


class AnswerForm(ConsentForm):
    free_text = paragraph(
        _("Your reply to the reviewers (optional)"),
        required=False,
        help_text=_("It is sent if you keep the words below. Agents and colleagues never get it."),
    )
    corrected_text = paragraph(
        _("The words"), rows=5, help_text=_("Change anything that is not how you would say it.")
    )

    def arguments(self, asked_about: str) -> dict[str, Any]:
        words = self.cleaned_data["corrected_text"]
        unchanged = words.split() == asked_about.split()
        return {
            "response": "confirm" if unchanged else "correct",
            "corrected_text": None if unchanged else words,
            "consent": "granted",
            "attribution": self.cleaned_data.get("attribution"),
            "free_text": self.cleaned_data.get("free_text") or None,
        }
