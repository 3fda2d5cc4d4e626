"""The worker's forms, in plain words."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.core import signing
from django.db import models
from django.http import HttpRequest, QueryDict
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from audit.chain.digests import salted_digest
from audit.doors.arguments import ACCOUNT_LIMIT, NOTE_LIMIT
from audit.doors.forms import Outcome, VerbForm, paragraph
from audit.people.actors import Actor
from audit.refusals import Conflict, InvalidInput, Refusal, Unavailable
from fragments import storing
from fragments.conditions import fields
from fragments.conditions.validation import clean_conditions
from fragments.conditions.vocabulary import normalise
from fragments.lifecycle import colleagues
from fragments.lifecycle.colleagues import Readership
from fragments.lookup import situations
from fragments.models import Asset, ColleagueConsent, Fragment
from fragments.models.fragment import Attribution
from fragments.storing import ShownWording
from fragments.taxonomy import plain_choices
from retrieval.machine_pages import search_machines
from review.contests import ContestForm

# The words that ask for consent. A page shows these very sentences, and a consent records them.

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


def consent_lines(*sentences: Any) -> str:
    return "\n".join(map(str, sentences))


def sealed_wording(shown: ShownWording) -> str:
    """For the form to carry, since the language or a translation can change before it is sent."""
    return signing.dumps(shown, salt=_FIELD, compress=True)


def unsealed_wording(data: QueryDict) -> ShownWording | None:
    try:
        return ShownWording(*signing.loads(data.get(_FIELD, ""), salt=_FIELD))
    except signing.BadSignature:
        return None


# The forms.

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
        return sealed_wording(self._wording())

    def attempt(self, act: Callable[[], Outcome]) -> Outcome | None:
        with storing.showing_wording(unsealed_wording(self.request.POST) or self._wording()):
            return super().attempt(act)

    def _wording(self) -> ShownWording:
        tick = [self.fields["consent"].label] if "consent" in self.fields else []
        asked = _readers_field(required=False)
        return ShownWording(
            str(get_language()),
            consent_lines(*self.terms_for_agents, *tick),
            consent_lines(
                *self.terms_for_colleagues, asked.label, asked.help_text, *Readers.labels
            ),
        )


class ColleaguesForm(WordedForm):
    terms_for_colleagues = FOR_COLLEAGUES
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
    terms_for_agents = FOR_AGENTS
    attribution = forms.ChoiceField(
        label=_("How should reviewers see you?"),
        widget=forms.RadioSelect,
        choices=Attribution.choices,
        initial=Attribution.ANONYMOUS,
    )
    consent = forms.BooleanField(
        label=_("I agree that these words are kept and used in this way"),
        error_messages={"required": _("Tick this to agree. Nothing is kept without it.")},
    )
    colleagues = _readers_field(required=False)

    under_more: tuple[str, ...] = ("attribution", "colleagues")

    @property
    def more(self) -> list[forms.BoundField]:
        return [self[name] for name in self.under_more if name in self.fields]

    @property
    def is_more_open(self) -> bool:
        """Nobody should agree to something that is folded away, unless it is the default."""
        return any(
            one.errors or one.value() not in ("", None, one.field.initial) for one in self.more
        )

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


# The form on which a worker shares something, and says which machine it is about.

MACHINES_OFFERED = 10
MACHINE = "equipment_id"
PLACE = ("equipment_family", "line", "product_family", "operating_mode")


class OfferForm(ConsentForm):
    """The machine is whatever its box holds.

    A button named `find` draws the form again, with all that was typed and the machines that
    match. One that has a machine as its value puts that in the box.
    """

    under_more = (*ConsentForm.under_more, *PLACE, "work_as_imagined", "category")

    account = paragraph(_("What do you do, and what tells you to?"))
    work_as_imagined = paragraph(
        _("What does the procedure say? (optional)"), rows=2, required=False
    )
    category = forms.ChoiceField(
        label=_("Which is it most like? (optional)"),
        choices=[("", _("Not sure")), *plain_choices()],
        required=False,
    )
    equipment_id = forms.CharField(
        label=_("Machine"),
        widget=forms.TextInput({"placeholder": _("Its tag or name")}),
        required=False,
        max_length=fields.VALUE_LIMIT,
    )
    # What was last picked, so that a machine which the register lacks is asked about only once.
    picked = forms.CharField(widget=forms.HiddenInput, required=False)
    equipment_family = forms.CharField(label=_("Kind of machine"), required=False)
    line = forms.CharField(label=_("Line"), required=False)
    product_family = forms.CharField(label=_("Product"), required=False)
    operating_mode = forms.CharField(label=_("When, such as start-up"), required=False)

    def __init__(self, request: HttpRequest, workspace_ids: list[str]) -> None:
        self.is_finding = "find" in request.POST
        super().__init__(request, bound=not self.is_finding)
        chosen = request.POST.get("workspace")
        self.workspace_ids = [chosen] if chosen in workspace_ids else workspace_ids
        self.typed: dict[str, Any] = request.POST.dict()
        if picked := self.typed.get("find"):
            self.typed |= {MACHINE: picked, "picked": picked}
        self.sought = self.typed.get(MACHINE, "").replace("\0", "").strip()[: fields.VALUE_LIMIT]
        is_sought = normalise(self.sought) or (self.is_finding and MACHINE in self.typed)
        matching = search_machines(self.workspace_ids, self.sought)[: MACHINES_OFFERED + 1]
        found = list(matching) if is_sought else []
        self.has_more, self.found = len(found) > MACHINES_OFFERED, found[:MACHINES_OFFERED]
        stem = Asset.stem_of(normalise(self.sought))
        self.exact = next((one for one in self.found if one.stem == stem), None)
        self.is_settled = bool(self.exact) or self.sought == (self.typed.get("picked") or None)

    def start_from(self, initial: dict[str, Any]) -> None:
        """Fill the boxes in, with what was typed before Find or else with these values."""
        self.initial = {"picked": initial.get(MACHINE), **initial}
        if self.is_finding:
            self.initial = self.typed | {"kept": self.request.POST.getlist("kept")}

    @property
    def where(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name in fields.NAMED]

    def clean(self) -> None:
        if MACHINE in self.cleaned_data:
            self._settle_machine()
        for name, value in self._context().items():
            try:
                clean_conditions({name: value})
            except ValueError:
                self.add_error(name, _("Give one short, plain name here, or leave it empty."))
        if MACHINE in (context := self._context()) and len(self.workspace_ids) == 1:
            try:
                situations.resolve(self.workspace_ids[0], context)
            except InvalidInput:
                said = _(
                    "The register has another kind or line for this machine. Leave those two "
                    "boxes empty, or choose another machine."
                )
                self.add_error(MACHINE, said)

    def _settle_machine(self) -> None:
        """Words of a search must not be kept as a machine's tag unless the worker says so."""
        if self.exact:
            self.cleaned_data[MACHINE] = self.exact.equipment_id
        elif self.is_settled or not normalise(self.sought):
            return
        elif search_machines(self.workspace_ids, "").exists():
            self.add_error(MACHINE, _("Choose one of these, or search again."))

    def _context(self) -> dict[str, str]:
        # People type a dash in a box that does not apply.
        typed = {field.name: self.cleaned_data.get(field.name, "") for field in self.where}
        return {name: value for name, value in typed.items() if normalise(value)}

    def arguments(self) -> dict[str, Any]:
        chosen = ["category"] if self.cleaned_data.get("category") else []
        words = self.given("account", "work_as_imagined", "attribution", *chosen)
        return {**words, "context": self._context()}
