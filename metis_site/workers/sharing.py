"""A worker's say in whether another plant gets their know-how."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from metis_site.workers.forms import WordedForm
from metis_site.workers.pages import done, show, worker_page
from review.sharing import shares

FOR_ANOTHER_PLANT = (
    _("Reviewers at %(plant)s will read this. If they approve, AI agents there may use it."),
    _("They cannot change your words, or pass them on to another plant."),
    _("They never get your name, but someone who knows you might guess it from the words."),
    _("You can take this back at any time, and it then stays in use here. Saying no is fine."),
)


@worker_page
def share(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(shares.of_contributor(scope.person(request)), pk=pk)
    form, actor = WordedForm(request), scope.actor_in(request, row.workspace)
    plant = {"plant": row.recipient}
    form.terms_for_agents = tuple(sentence % plant for sentence in FOR_ANOTHER_PLANT)
    if "agree" in request.POST:
        if form.attempt(lambda: shares.agree_share(actor, share_id=row.ref)):
            return done(request, _("Thank you. Reviewers at %(plant)s will now decide.") % plant)
    elif form.attempt(lambda: shares.decline_share(actor, share_id=row.ref)):
        return done(request, _("%(plant)s may not use it.") % plant)
    return show(request, "share", _("May %(plant)s use this too?") % plant, form=form, share=row)
