"""Console pages for members, keys, policy and the subjects of access tokens."""

from functools import partial
from typing import Any
from uuid import uuid4

from django import forms
from django.contrib import admin, messages
from django.db.models import Prefetch, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from audit.chain.digests import salted_digest
from audit.doors import history, scope
from audit.doors.forms import VerbForm
from audit.doors.pages import ConsoleAdmin, page_url
from audit.doors.plain_words import for_a_page
from audit.models import ApiKey, Membership, Policy, RoleGrant, TokenSubject
from audit.people import details, keys, members, policy, subjects
from audit.people.keys import KeyMadeAlready
from audit.people.roles import MEMBER_READERS, READERS, Role
from audit.refusals import Refusal


@admin.register(Membership)
class MembershipAdmin(ConsoleAdmin):
    seen_by, added_by = MEMBER_READERS, (Role.ADMIN,)
    purpose = _("Who belongs to each workspace. All that anyone may do comes from these roles.")
    list_display = ["member", "uri", "roles"]
    list_select_related = ["participant"]
    ordering = ["participant__uri", "workspace"]
    search_fields = ["participant__uri", "participant__display_name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        grants = RoleGrant.objects.select_related("permission")
        held = Prefetch("participant__rolegrant_set", grants)
        return super().get_queryset(request).prefetch_related(held)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet, search_term: str
    ) -> tuple[QuerySet, bool]:
        """A search must not match a name that the page withholds."""
        found, has_repeats = super().get_search_results(request, queryset, search_term)
        by_uri = Q(participant__uri__icontains=search_term.strip())
        return found.filter(Q(details_withheld=False) | by_uri), has_repeats

    @admin.display(description=_("member"))
    def member(self, row: Membership) -> str:
        return str(row)

    @admin.display(description=_("sign-in name"))
    def uri(self, row: Membership) -> str:
        return for_a_page(row.participant.uri)

    @admin.display(description=_("roles"))
    def roles(self, row: Membership) -> Any:
        return ", ".join(str(role.label) for role in self._held(row)) or _("None: has left")

    def add(self, request: HttpRequest) -> HttpResponse:
        form = MemberForm(request)
        form.keep_workspace()
        del form.fields["reason"]
        if member := form.submit(members.add_new_member):
            return self._saved(request, member, _("%(uri)s is a member."))
        return self.show_form(request, form, _("Add a member"), _("Add the member"))

    def detail(self, request: HttpRequest, row: Membership) -> HttpResponse:
        person, actor = row.participant, scope.actor_in(request, row.workspace)
        shown = () if row.details_withheld else details.FIELDS
        known = {name: getattr(person, name) for name in ("uri", *shown)}
        form = MemberForm(request, initial={**known, "roles": self._held(row)})
        form.fields["uri"].disabled = True
        if row.details_withheld:
            form.fields["uri"].help_text = _("Another workspace keeps their name and address.")
            del form.fields["display_name"], form.fields["email"]
        removal = _("Clear them all to remove the member, which ends their API keys here.")
        shortages = members.shortages(row.workspace_id, person, self._held(row))
        form.fields["roles"].help_text = " ".join([str(removal), *shortages])
        form.refuse_if_stale()

        def save() -> members.Member:
            typed = {name: form.cleaned_data[name] for name in shown}  # an emptied one is cleared
            return members.set_member(actor, **form.given("uri", "roles", "reason"), **typed)

        if member := form.attempt(save):
            said = _("%(uri)s is saved.") if member.roles else _("%(uri)s is no longer a member.")
            return self._saved(request, member, said)
        return _admins_form(self, request, row, form, str(row))

    def _saved(self, request: HttpRequest, member: members.Member, said: Any) -> HttpResponse:
        response = self.done(request, said % {"uri": member.uri})
        if member.note:
            messages.warning(request, member.note)
        return response

    def _held(self, row: Membership) -> list[Role]:
        grants = row.participant.rolegrant_set.all()
        names = {grant.codename for grant in grants if grant.content_object_id == row.workspace_id}
        return [role for role in Role if role in names]


@admin.register(ApiKey)
class ApiKeyAdmin(ConsoleAdmin):
    seen_by = added_by = scope.CONSOLE_ROLES
    purpose = _("Keys let agents, services and people call the API. A key is shown only once.")
    when_empty = _("There are no keys yet.")
    search_fields = ["key_id", "label", "participant__uri"]
    list_display = ["key_id", "holder", "label", "standing", "last_used"]
    list_select_related = ["participant", "use"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        overseen = Q(workspace__in=scope.workspace_ids(request, *MEMBER_READERS))
        rows = super().get_queryset(request).filter(overseen | Q(participant=request.user))
        return rows.prefetch_related("participant__membership_set")

    @admin.display(description=_("holder"), ordering="participant__uri")
    def holder(self, row: ApiKey) -> str:
        return for_a_page(row.participant.uri)

    @admin.display(description=_("state"))
    def standing(self, row: ApiKey) -> str:
        return row.state

    @admin.display(description=_("last used"))
    def last_used(self, row: ApiKey) -> Any:
        return keys.last_use(row) or _("Never")

    def add(self, request: HttpRequest) -> HttpResponse:
        form = KeyForm(request)
        form.keep_workspace()
        if new := form.attempt(
            lambda: keys.create_key(
                form.actor,
                **form.given("uri", "label", "days"),
                request_id=salted_digest(
                    request.session.session_key or "", {"form": form.cleaned_data["form_id"]}
                ),
            )
        ):
            return self.show(request, "audit/new_key.html", _("Copy this key now"), new=new)
        if form.made_already:
            messages.warning(request, str(form.non_field_errors()[0]))
            return redirect(page_url(form.made_already))
        return self.show_form(request, form, _("Create an API key"), _("Create the key"))

    def detail(self, request: HttpRequest, row: ApiKey) -> HttpResponse:
        actor, form = scope.actor_in(request, row.workspace), VerbForm(request)
        if form.attempt(lambda: keys.revoke_key(actor, key_id=row.key_id)):
            return self.done(request, _("The key is revoked."))
        return self.show(
            request,
            "audit/key.html",
            _("Key %(id)s") % {"id": row.key_id},
            key=row,
            last_used=self.last_used(row),
            form=form,
            may_revoke=keys.may_revoke(actor, row),
        )


@admin.register(Policy)
class PolicyAdmin(ConsoleAdmin):
    seen_by = (*MEMBER_READERS, Role.REVIEWER)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect(page_url(Policy.of(scope.enter_with(request, *self.seen_by).pk)))

    def detail(self, request: HttpRequest, row: Policy) -> HttpResponse:
        form = VerbForm(request, initial=policy.settings_of(row))
        form.fields.update(forms.fields_for_model(Policy, list(policy.SETTINGS)))
        for name in policy.NAME_CHECKS:
            form.fields[name] = NamesField(like=form.fields[name])
        actor = scope.actor_in(request, row.workspace)
        form.refuse_if_stale()
        if saved := form.attempt(lambda: policy.set_policy(actor, **form.given(*policy.SETTINGS))):
            if saved.note:
                messages.warning(request, saved.note)
                return self.done(request, _("The rest of the policy is saved."))
            return self.done(request, _("The policy is saved."))
        past = history.moments(row, *policy.SETTINGS)
        may_read = scope.holds(request, row.workspace_id, *READERS)
        return _admins_form(
            self, request, row, form, _("Policy"), history=past, may_read_chain=may_read
        )


def _admins_form(
    page: ConsoleAdmin, request: HttpRequest, row: Any, form: VerbForm, title: Any, **more: Any
) -> HttpResponse:
    button = _("Save") if scope.holds(request, row.workspace_id, Role.ADMIN) else None
    return page.show_form(request, form, title, button, **more)


class MemberField(forms.CharField):
    """A person's URI is shown and typed without its prefix, as at sign-in."""

    def prepare_value(self, value: Any) -> Any:
        return value and value.removeprefix("human:")

    def to_python(self, value: Any) -> str:
        typed = super().to_python(value) or ""
        return typed if ":" in typed or not typed else f"human:{typed}"


class SubjectForm(VerbForm):
    subject = forms.CharField(
        label=_("Subject"), help_text=_("The sub claim of the tokens, as the provider writes it.")
    )
    uri = MemberField(label=_("Member"), help_text=_("Such as agent:line-3."))


@admin.register(TokenSubject)
class TokenSubjectAdmin(ConsoleAdmin):
    seen_by, added_by = MEMBER_READERS, (Role.ADMIN,)
    purpose = _("Which member each access token from the sign-on provider acts as.")
    when_empty = _("No subject is mapped, so only API keys are accepted.")
    list_display = ["subject", "member", "standing", "created_at"]
    list_select_related = ["participant"]
    search_fields = ["subject", "participant__uri"]

    @admin.display(description=_("member"), ordering="participant__uri")
    def member(self, row: TokenSubject) -> str:
        return for_a_page(row.participant.uri)

    @admin.display(description=_("state"))
    def standing(self, row: TokenSubject) -> str:
        return subjects.described(row).state

    def add(self, request: HttpRequest) -> HttpResponse:
        form = SubjectForm(request)
        form.keep_workspace()
        if mapped := form.submit(subjects.map_subject):
            return self.done(request, _("Its tokens now act as %(uri)s.") % {"uri": mapped.uri})
        return self.show_form(request, form, _("Map a subject to a member"), _("Map it"))

    def detail(self, request: HttpRequest, row: TokenSubject) -> HttpResponse:
        actor, form = scope.actor_in(request, row.workspace), VerbForm(request)
        may_end = not row.ended_at and scope.holds(request, row.workspace_id, Role.ADMIN)
        unmap = partial(subjects.unmap_subject, actor, subject=row.subject)
        if may_end and form.attempt(unmap) is not None:
            return self.done(request, _("Its tokens no longer work in this workspace."))
        shown = {"row": row, "state": self.standing(row), "form": form, "may_end": may_end}
        return self.show(request, "audit/subject.html", row.subject, **shown)


_ROLES = {
    Role.WORKER: _("Worker: shares their own know-how"),
    Role.REVIEWER: _("Reviewer: votes in the Mission Group"),
    Role.ESCALATION: _("Quality lead: decides escalations"),
    Role.AUDITOR: _("Auditor: reads everything, changes nothing"),
    Role.ADMIN: _("Admin: manages members, keys and policy"),
    Role.AGENT: _("Agent: asks the gate"),
    Role.CAPTURE: _("Capture: records observations of workers"),
    Role.RELAY: _("Relay: passes on a worker's own answer"),
    Role.RECORDS: _("Records: a service that sends assets, terms, procedures, facts and cases"),
}


class MemberForm(VerbForm):
    uri = MemberField(
        label=_("Sign-in name"),
        help_text=_("Such as jsmith. For a program, agent:NAME or service:NAME."),
    )
    display_name = forms.CharField(label=_("Name"), required=False)
    email = forms.EmailField(
        label=_("Email"),
        required=False,
        help_text=_(
            "A new person is mailed how to sign in, and you can mend this until they have. For a "
            "worker with no address, leave it empty and print an invitation."
        ),
    )
    roles = forms.MultipleChoiceField(
        label=_("Roles"), choices=_ROLES, widget=forms.CheckboxSelectMultiple, required=False
    )
    reason = forms.CharField(label=_("Reason for the change"), required=False)


class KeyForm(VerbForm):
    uri = MemberField(
        label=_("Holder"), help_text=_("Yourself or, if you are an admin, an agent or a service.")
    )
    label = forms.CharField(label=_("What it is for"), required=False)
    days = forms.IntegerField(
        label=_("Days until it expires"), required=False, help_text=_("Leave it empty for never.")
    )
    # A reload of the page that shows the key posts this again, and so makes no second key.
    form_id = forms.CharField(widget=forms.HiddenInput, initial=lambda: uuid4().hex, required=False)

    made_already: ApiKey | None = None

    def refuse(self, refusal: Refusal) -> None:
        if isinstance(refusal, KeyMadeAlready):
            self.made_already = refusal.key
        super().refuse(refusal)


class NamesField(forms.CharField):
    """A policy's list of names, typed with commas between them."""

    def __init__(self, like: forms.Field) -> None:
        super().__init__(label=like.label, help_text=like.help_text, required=False)

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value
