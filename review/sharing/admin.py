"""Shares in the console: what went out and came in, and each side's view of the other."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import VerbForm
from audit.doors.pages import CappedPaginator, ConsolePage, page_url, register_page
from audit.doors.panels import panel
from audit.people.roles import Role
from fragments.models import Fragment
from review import reviews
from review.sharing import shares
from review.sharing.models import Copy, Share


class OfferForm(VerbForm):
    to = forms.ChoiceField(label=_("To which workspace?"), widget=forms.RadioSelect)

    def __init__(self, request: HttpRequest, fragment: Fragment) -> None:
        super().__init__(request)
        field: Any = self.fields["to"]
        field.choices = shares.recipients(fragment.workspace_id).values_list("pk", "name")


@register_page
class SharesPage(ConsolePage):
    name, route, title = "shares", "review/shares/", _("Shared with other workspaces")

    def get(self, request: HttpRequest) -> HttpResponse:
        rows = shares.seen_in(scope.here(request).pk).order_by("-pk")
        page = CappedPaginator(rows, 50).get_page(request.GET.get("page"))
        return self.show("sharing/shares.html", page=page, here_id=scope.here(request).pk)


@register_page
class OfferPage(ConsolePage):
    name, route = "offer_share", "review/shares/offer/<int:pk>/"
    seen_by = (Role.REVIEWER,)

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        mine = scope.workspace_ids(request, *self.seen_by)
        fragment = get_object_or_404(Fragment, pk=pk, workspace__in=mine)
        actor = scope.actor_in(request, scope.enter(request, fragment.workspace_id))
        form = OfferForm(request, fragment)
        if form.attempt(
            lambda: shares.offer_share(actor, fragment_id=fragment.ref, **form.given("to"))
        ):
            messages.success(request, _("Its contributor has been asked."))
            return redirect(page_url(fragment))
        return self.show(
            "console/form.html",
            title=_("Offer %(ref)s to another workspace") % {"ref": fragment.ref},
            intro=_(
                "Nothing goes there unless its contributor agrees. It then gets the title, words, "
                "conditions and use constraints, so check that none of them names anyone."
            ),
            form=form,
            button=_("Ask the contributor"),
        )

    post = get


@register_page
class EndPage(ConsolePage):
    name, route = "end_share", "review/shares/end/<int:pk>/"
    seen_by = (Role.REVIEWER,)

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        mine = scope.workspace_ids(request, *self.seen_by)
        share = get_object_or_404(Share, pk=pk, workspace__in=mine)
        actor = scope.actor_in(request, scope.enter(request, share.workspace_id))
        form, names = VerbForm(request), {"ref": share.fragment.ref, "name": share.recipient}
        if form.attempt(lambda: shares.end_share(actor, share_id=share.ref)):
            messages.success(request, _("%(ref)s is no longer shared with %(name)s.") % names)
            return redirect(page_url(share.fragment))
        return self.show(
            "console/form.html",
            title=_("Stop sharing %(ref)s with %(name)s") % names,
            intro=_("Any copy there is retired at once, and for good. The original stays."),
            form=form,
            button=_("End the share"),
            is_drastic=True,
        )

    post = get


@panel("fragment.main", "sharing/origin_panel.html", order=5)
@panel("review.main", "sharing/origin_panel.html", order=5)
@panel("dossier", "sharing/origin_panel.html", order=5)
def origin_of(fragment: Fragment) -> dict[str, Any] | None:
    if (share := Copy.share_of(fragment)) is None:
        return None
    return {"share": share, "facts": [] if share.closed_at else shares.described(share.fragment)}


@panel("fragment.main", "sharing/shares_panel.html", order=40)
@panel("review.main", "sharing/shares_panel.html", order=40)
def shares_of(fragment: Fragment, may_act: bool = False) -> dict[str, Any] | None:
    may_offer = may_act and fragment.in_use and reviews.has_a_worker(fragment)
    may_offer = may_offer and shares.recipients(fragment.workspace_id).exists()
    made = shares.seen_in(fragment.workspace_id).filter(fragment=fragment).order_by("-pk")
    listed = [
        (one, shares.described(one.copied) if one.copied and not one.closed_at else [])
        for one in made
    ]
    shown = {"fragment": fragment, "shares": listed, "may_act": may_act, "may_offer": may_offer}
    return shown if listed or may_offer else None
