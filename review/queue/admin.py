"""The queue in the console: filtering it, and holding or rejecting several fragments."""

from collections import Counter
from functools import cached_property
from itertools import groupby
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import FreshChoice, VerbForm, paragraph
from audit.doors.pages import ConsolePage, register_page
from audit.doors.plain_words import as_labels
from audit.people.roles import READERS, Role
from audit.refusals import StaleView
from fragments.conditions.vocabulary import normalise
from fragments.taxonomy import Category
from review.admin.vote_form import OBJECTIONS
from review.models import Cause, Outcome, Review
from review.queue import bulk, waiting
from review.queue.waiting import Row

# The queue as one person has searched and filtered it, and their way through it.

MINE, NEARLY, WAITING, CLOSED, ALL = "mine", "nearly", "waiting", "closed", "all"
TABS = {
    MINE: _("Needs my vote"),
    WAITING: _("All waiting"),
    NEARLY: _("Needs one more"),
    CLOSED: _("Closed"),
    ALL: _("All"),
}
CARRIED = "queue"  # the parameter, and the key in the session, that keeps the filter

_FILTERS = {
    "area": (_("Area"), _("Every area")),
    "family": (_("Equipment family"), _("Every family")),
    "category": (_("Category"), _("Every category")),
    "cause": (_("Cause"), _("Every cause")),
}
_PLACES = {"area": "area", "family": "equipment_family"}
_CATEGORIES = dict(Category.choices)
_LONGEST = 256


class Queue:
    def __init__(self, request: HttpRequest, asked: QueryDict | None = None) -> None:
        self.request, self.person = request, scope.person(request)
        self.reviewer_in = scope.workspace_ids(request, Role.REVIEWER)
        self.tabs = [tab for tab in TABS if tab != MINE or self.reviewer_in]
        # Home, which asks for nothing, shows what waits in every workspace.
        readable = scope.workspace_ids(request, *READERS)
        self.within = [pk for pk in readable if asked is None or pk == scope.here(request).pk]
        asked = asked or QueryDict()
        given = {n: asked.get(n, "").strip()[:_LONGEST] for n in ("show", "q", *_FILTERS)}
        self.show = given.pop("show")
        if self.show not in self.tabs:
            self.show = self.tabs[0]
        self.chosen = {name: value for name, value in given.items() if value}

    @classmethod
    def carried_by(cls, request: HttpRequest) -> "Queue":
        """The queue that a review was opened from.

        The session keeps it for that review alone, since weighing an outcome or editing the
        evidence comes back to the review's plain address.
        """
        if CARRIED not in request.GET:
            path, _mark, query = request.session.get(CARRIED, "").partition("?")
            return cls(request, QueryDict(query if path == request.path else ""))
        queue = cls(request, QueryDict(request.GET[CARRIED]))
        if request.session.get(CARRIED) != (kept := f"{request.path}?{queue.query()}"):
            request.session[CARRIED] = kept
        return queue

    def query(self, **changes: str) -> str:
        asked = {"show": self.show, **self.chosen, **changes}
        return urlencode({n: v for n, v in asked.items() if (n, v) != ("show", self.tabs[0])})

    def url(self, **changes: str) -> str:
        return f"{reverse('admin:review_review_changelist')}?{self.query(**changes)}".rstrip("?")

    @property
    def carried(self) -> str:
        """The query string for a link that leaves the list."""
        return urlencode({CARRIED: self.query()})

    def url_of(self, row: Row) -> str:
        return f"{reverse('admin:review_review_change', args=[row.pk])}?{self.carried}"

    def reviews(self, tab: str) -> QuerySet[Review]:
        readable = Review.objects.filter(workspace__in=self.within)
        if tab == MINE:
            return readable.filter(waiting.needs_the_vote_of(self.person, self.reviewer_in))
        if tab == NEARLY:
            return readable.filter(waiting.needs_one_more())
        if tab == WAITING:
            return readable.filter(Q(closed_at=None) | waiting.is_held_for_harm())
        return readable if tab == ALL else readable.filter(closed_at__isnull=False)

    @cached_property
    def unfiltered(self) -> list[Row]:
        reviews = waiting.most_pressing_first(self.reviews(self.show))
        if self.show == CLOSED:
            reviews = reviews.order_by("-closed_at", "-pk")
        elif self.show == ALL:
            reviews = reviews.order_by("-pk")
        if named := waiting.search_by_id(self.chosen.get("q", "")):
            reviews = reviews.filter(named)
        return waiting.read_rows(reviews, self.person, self.reviewer_in)

    @cached_property
    def rows(self) -> list[Row]:
        found = [row for row in self.unfiltered if self._passes(row)]
        if (typed := self.chosen.get("q")) and not waiting.search_by_id(typed):
            found = waiting.search(found, typed)
        return waiting.with_alike_together(found) if self.show not in (CLOSED, ALL) else found

    @property
    def is_cut_short(self) -> bool:
        return len(self.unfiltered) == waiting.READ_MOST

    def after(self, review: Review) -> list[Row]:
        """The others that need the person's vote: those below this one, and then those above."""
        if self.show == CLOSED or not self.reviewer_in:
            return []
        place = next((n for n, row in enumerate(self.rows) if row.pk == review.pk), -1)
        ahead = self.rows[place + 1 :] + self.rows[: max(place, 0)]
        return [row for row in ahead if row.needs_me]

    def first_still_waiting(self, among: list[Row]) -> Row | None:
        """A vote can end other reviews, as when it supersedes their fragment."""
        still = set(self.reviews(MINE).values_list("pk", flat=True))
        return next((row for row in among if row.pk in still), None)

    @property
    def in_words(self) -> str:
        labels: dict[str, Any] = {"category": Category, "cause": Cause}
        return ", ".join(
            str(dict(labels[name].choices).get(value, value)) if name in labels else value
            for name, value in self.chosen.items()
        )

    def form(self) -> forms.Form:
        """Each filter offers the values that the tab's reviews have, with their counts."""
        form = forms.Form(initial=self.chosen, auto_id="queue-%s")
        for name, (label, every) in _FILTERS.items():
            counts: Counter[str] = Counter()
            labels: dict[str, tuple[str, Any]] = {}
            for row in self.unfiltered:
                for value, said in _values(row, name).items():
                    counts[normalise(value)] += 1
                    labels.setdefault(normalise(value), (value, said))
            if chosen := self.chosen.get(name):
                labels[normalise(chosen)] = chosen, labels.get(normalise(chosen), (0, chosen))[1]
            choices = [(value, f"{said} ({counts[key]})") for key, (value, said) in labels.items()]
            choices.sort(key=lambda choice: choice[1].casefold())
            form.fields[name] = forms.ChoiceField(
                label=label, choices=[("", every), *choices], required=False
            )
        return form

    def _passes(self, row: Row) -> bool:
        return all(
            row.where.is_within(_PLACES[name], wanted)
            if name in _PLACES
            else wanted in _values(row, name)
            for name, wanted in self.chosen.items()
            if name in _FILTERS
        )


def _values(row: Row, name: str) -> dict[str, Any]:
    """A row's values for one filter, each with its label."""
    if name in _PLACES:
        return {place: as_labels(place) for place in row.where.of(_PLACES[name])}
    if name == "cause":
        return {cause: Cause(cause).label for cause in row.causes}
    return {row.category: _CATEGORIES.get(row.category, row.category)}


# The page where a reviewer reads the fragments that they ticked, and holds or rejects them.


class SetAsideForm(VerbForm):
    outcome = forms.ChoiceField(
        label=_("Your vote on each"),
        widget=FreshChoice,
        choices=[choice for choice in OBJECTIONS if choice[0] != Outcome.RE_ELICIT],
    )
    summary = paragraph(_("Your reason"), help_text=_("Each of their workers can read it."))


@register_page
class SetAsidePage(ConsolePage):
    name, route, seen_by = "set_aside", "review/review/set-aside/", (Role.REVIEWER,)

    def get(self, request: HttpRequest) -> HttpResponse:
        return redirect(Queue.carried_by(request).url())

    def post(self, request: HttpRequest) -> HttpResponse:
        """Each `ticked` value is a review's key and the version that the last page showed."""
        queue, ticked = Queue.carried_by(request), set(request.POST.getlist("ticked"))
        reviews = self._reviews(ticked)
        if not 0 < len(reviews) <= bulk.MOST:
            said = _("Tick from 1 to %(most)s reviews that you may vote on.") % {"most": bulk.MOST}
            messages.error(request, said)
            return redirect(queue.url())
        form = SetAsideForm(request, bound="summary" in request.POST)
        try:
            if not _changed(reviews, ticked) and form.attempt(lambda: self._vote(form, reviews)):
                return redirect(queue.url())
        except StaleView:
            reviews = self._reviews(ticked)
        changed = _changed(reviews, ticked)
        was_refused = form.is_bound and bool(changed)
        if was_refused:
            form = SetAsideForm(request, bound=False, initial={"summary": form.data["summary"]})
        return self.show(
            "review/set_aside.html",
            title=_("Hold or reject several"),
            form=form,
            queue=queue,
            reviews=[review for review in reviews if not review.closed_at],
            ended=[review for review in reviews if review.closed_at],
            changed=changed,
            was_refused=was_refused,
        )

    def _reviews(self, ticked: set[str]) -> list[Review]:
        keys = [key for one in ticked if (key := one.partition(".")[0][:18]).isdecimal()]
        reviews = Review.objects.filter(
            ~waiting.is_contributed_by(scope.person(self.request)),
            pk__in=keys,
            workspace__in=scope.workspace_ids(self.request, Role.REVIEWER),
        )
        related = reviews.select_related("workspace", "fragment__revision", "proposal")
        return list(related.order_by("workspace_id", "pk"))

    def _vote(self, form: SetAsideForm, reviews: list[Review]) -> bool:
        for workspace, some in groupby(reviews, key=lambda review: review.workspace):
            done = bulk.set_aside(
                scope.actor_in(self.request, workspace),
                seen=[review.version_id for review in some],
                **form.given("outcome", "summary"),
            )
            level = messages.WARNING if done.left_alone else messages.SUCCESS
            messages.add_message(self.request, level, done.note)
        return True


def _changed(reviews: list[Review], ticked: set[str]) -> list[Review]:
    return [one for one in reviews if one.closed_at or f"{one.pk}.{one.version}" not in ticked]
