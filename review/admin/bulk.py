"""The page where a reviewer reads the fragments that they ticked, and holds or rejects them."""

from itertools import groupby

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.forms import FreshChoice, VerbForm, paragraph
from audit.console.plain_pages import ConsolePage, register_page
from audit.people.roles import Role
from audit.refusals import StaleView
from review.admin.queue import Queue
from review.admin.vote_form import OBJECTIONS
from review.models import Outcome, Review
from review.queue import bulk, waiting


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
