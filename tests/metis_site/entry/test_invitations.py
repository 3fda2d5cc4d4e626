"""Invitations, and that they give an admin no way to act as anyone."""

import re
from urllib.parse import urlsplit

import pytest
from django.test import Client

from audit.chain.verification import verify_chain
from audit.models import Invitation, Participant
from audit.people import invitations, keys, members, workspaces
from audit.people.actors import Actor
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound
from metis_site.entry import badges
from tests.console.browsing import opened, submit
from tests.outbox import deliver_due
from tests.plant import Plant, sql, tables_holding

ANA, SHEET = "human:ana", "/admin/audit/invitations/"
CHOSEN = {"new_password1": "a quiet bearing", "new_password2": "a quiet bearing"}


@pytest.fixture(autouse=True)
def ana(plant):
    members.add_member(plant.admin, uri=ANA, roles=["worker"], display_name="Ana <b>")
    return Actor.named(plant.workspace, ANA)


def link(actor, uri=ANA):
    return urlsplit(invitations.invite(actor, uri=uri).url).path


def join(path):
    client = Client()
    client.post(path, CHOSEN)
    return client


def is_signed_in(client):
    return client.get("/my/").status_code == 200


def test_the_command_gives_a_link_and_a_code_that_are_stored_nowhere(plant, metis):
    workspaces.make_active(plant.workspace)
    made = metis("member", "invite", ANA, "--json")
    assert set(made) == {"url", "code"}
    assert is_signed_in(join(urlsplit(made["url"]).path))
    for secret in (made["url"].split("/")[-2], made["code"], made["code"].replace("-", "")):
        assert tables_holding(secret) == set()
    actions = [entry.action for entry in plant.entries() if "invit" in entry.action]
    assert actions == ["member.invited", "member.invitation_used"]
    assert ANA not in plant.chain_text()
    assert verify_chain(plant.operator).verified
    assert "the limit is 30" in metis("member", "invite", ANA, "--days", "31", refused=True)


@pytest.mark.both_databases
def test_only_choosing_a_password_uses_it_up_and_then_it_says_so(plant, client):
    path = link(plant.admin)
    assert "Ana &lt;b&gt;" in client.get(path).text
    assert "not the same" in client.post(path, CHOSEN | {"new_password2": "other"}).text
    assert "too common" in client.post(path, dict.fromkeys(CHOSEN, "password")).text
    seen_earlier = Invitation.objects.get()
    assert is_signed_in(join(path))
    assert "If that was not you" in client.get(path).text
    with pytest.raises(Conflict, match="was used"):
        invitations.accept(seen_earlier, "another password")
    assert client.post("/accounts/login/", {"username": "ana", "password": "a quiet bearing"}).url


def test_a_code_is_read_as_people_type_it(plant, client, monkeypatch):
    monkeypatch.setattr(invitations, "new_code", lambda: "A0B1C-1D2E3")
    link(plant.admin)
    page = client.post("/join/", {"code": " aoblc id2e3 "})
    assert "Choose your password" in page.text
    client.post("/join/", {"code": "aoblc id2e3", **CHOSEN})
    assert is_signed_in(client)


@pytest.mark.both_databases
def test_guessing_stops_codes_for_a_while_but_never_links(plant, later):
    made = invitations.invite(plant.admin, uri=ANA)
    tries = [Client().post("/join/", {"code": f"WRONG-{n}"}).status_code for n in range(21)]
    assert tries == [200] * 20 + [429]
    assert "in 5 minutes" in Client().post("/join/", {"code": made.code}).text
    assert Client().get(urlsplit(made.url).path).status_code == 200
    later(minutes=5, seconds=1)
    assert "Choose your password" in Client().post("/join/", {"code": made.code}).text


@pytest.mark.parametrize(
    "since", ["expired", "replaced", "removed", "reviewer", "elsewhere", "password", "sql"]
)
def test_an_invitation_ends_when_what_allowed_it_does(plant, ana, as_, later, since):
    path = link(plant.operator if since == "password" else plant.admin)
    if since == "expired":
        later(days=7, seconds=1)
    elif since == "replaced":
        link(plant.admin)
    elif since == "removed":
        members.remove_member(plant.admin, uri=ANA)
        members.add_member(plant.admin, uri=ANA, roles=["worker"])
    elif since == "reviewer":
        members.add_member(plant.admin, uri=ANA, roles=["reviewer"])
    elif since == "elsewhere":
        other = Actor.operator(workspaces.create_workspace(workspace_id="wsp_other"))
        members.add_member(other, uri=ANA, roles=["worker"])
    elif since == "password":
        as_(ana)
    else:
        sql("UPDATE audit_invitation SET by_operator = true")
    assert "Ask for a new one" in Client().get(path).text
    assert not is_signed_in(join(path))


@pytest.mark.parametrize("has", ["joined", "a key", "reviewed", "an address"])
def test_only_the_operator_invites_someone_with_a_way_in_or_another_role(plant, has):
    if has == "joined":
        join(link(plant.admin))
    elif has == "a key":
        keys.create_key(plant.operator, uri=ANA)
    elif has == "reviewed":
        for roles in (["reviewer"], ["worker"]):
            members.set_member(plant.admin, uri=ANA, roles=roles)
    else:
        members.add_member(plant.admin, uri=ANA, roles=["worker"], email="ana@example.org")
    with pytest.raises(NotAllowed, match="operator"):
        link(plant.admin)
    assert is_signed_in(join(link(plant.operator)))


def test_nobody_else_invites_and_nobody_else_is_invited(plant):
    with pytest.raises(NotAllowed):
        link(plant.quality)
    with pytest.raises(NotFound):
        link(plant.admin, "human:stranger")
    with pytest.raises(InvalidInput):
        link(plant.operator, "agent:line")


@pytest.mark.parametrize("role", ["reviewer", "escalation", "admin"])
@pytest.mark.both_databases
def test_a_password_from_an_admins_invitation_never_reaches_another_role(plant, ana, role):
    admins_browser = join(link(plant.admin))
    badges.set_badge(ana, number="4711", pin="739204")
    with pytest.raises(NotAllowed, match="can only be a worker"):
        members.add_member(plant.admin, uri=ANA, roles=[role])
    assert "has now ended" in members.add_member(plant.operator, uri=ANA, roles=[role]).note
    assert not is_signed_in(admins_browser)
    assert not Participant.objects.find(ANA).has_usable_password()
    assert not ana.participant.badge_set.exists()
    with pytest.raises(NotAllowed, match="operator"):
        members.add_member(plant.admin, uri=ANA, roles=["worker"], email="mine@example.org")
    assert join(link(plant.operator)).get("/admin/").status_code == 200


def test_a_password_from_an_admins_invitation_never_reaches_another_workspace(plant):
    admins_browser, other = join(link(plant.admin)), Plant("wsp_other")
    with pytest.raises(NotAllowed, match="only in that admin's workspace"):
        members.add_member(other.admin, uri=ANA, roles=["worker"])
    assert is_signed_in(admins_browser)
    assert "has now ended" in members.add_member(other.operator, uri=ANA, roles=["worker"]).note
    assert not is_signed_in(admins_browser)


def test_the_operators_invitation_takes_the_account_back_and_frees_it_for_any_role(plant):
    admins_browser = join(link(plant.admin))
    own_browser = join(link(plant.operator))
    members.add_member(plant.admin, uri=ANA, roles=["reviewer"])
    assert (is_signed_in(admins_browser), is_signed_in(own_browser)) == (False, True)


def test_a_sheet_has_a_working_slip_for_each_worker_and_a_reload_cancels_none(plant, as_):
    members.add_member(plant.admin, uri="human:bo", roles=["worker"])
    for roles in (["escalation"], ["worker"]):
        members.set_member(plant.admin, uri="human:cy", roles=roles)
    client = as_(plant.admin)
    form = opened(client, SHEET)
    sheet = submit(client, SHEET, form, all="")
    assert "cy has or has had a role" in sheet.text
    assert "no-store" in sheet["Cache-Control"]
    assert "no more were made" in submit(client, SHEET, form, all="").text
    printed = re.findall(r"<code>(.*?)</code>", sheet.text)
    pages = [Client().post("/join/", {"code": code}).text for code in printed]
    assert [re.search('readonly value="(.*?)"', page)[1] for page in pages] == ["ana", "bo"]
    assert submit(client, SHEET, people="human:bo").text.count('class="slip"') == 1
    assert 'class="slip"' not in submit(client, SHEET, people="human:quality").text


@pytest.mark.parametrize("by", ["link", "code"])
def test_a_slip_opens_in_its_own_language_which_then_stays(plant, as_, monkeypatch, by):
    monkeypatch.setattr(invitations.secrets, "token_urlsafe", lambda _: "token")
    sheet = submit(as_(plant.admin), SHEET, people=ANA, language="pl").text
    typed, phone = {"code": re.search(r"<code>(.*?)</code>", sheet)[1]}, Client()
    path = "/join/token/" if by == "link" else "/join/"
    page = phone.get(path) if by == "link" else phone.post(path, typed)
    assert (page["Content-Language"], "Nowe hasło" in page.text) == ("pl", True)
    assert phone.post(path, typed | CHOSEN, follow=True)["Content-Language"] == "pl"


def test_a_forgotten_password_takes_an_admins_slip_and_the_workers_own_pin(plant, ana, as_):
    assert "Ask the admin" in Client().get("/accounts/password_reset/").text
    old_phone = join(link(plant.admin))
    badges.set_badge(ana, number="4711", pin="739204")
    page = as_(plant.admin).get(SHEET).text
    assert ("for a forgotten password" in page, 'name="all"' in page) == (True, False)
    path, phone = link(plant.admin), Client()
    assert not is_signed_in(join(path))
    assert "not your PIN" in phone.post(path, CHOSEN | {"pin": "111111"}).text
    with pytest.raises(NotAllowed):
        invitations.accept(Invitation.objects.latest("pk"), "the admin's choice")
    assert is_signed_in(old_phone)
    phone.post(path, CHOSEN | {"pin": "739204"})
    assert (is_signed_in(phone), is_signed_in(old_phone)) == (True, False)


def test_a_slip_is_no_way_to_guess_a_pin(plant, ana):
    join(link(plant.admin))
    badges.set_badge(ana, number="4711", pin="739204")
    path = link(plant.admin)
    tries = [Client().post(path, CHOSEN | {"pin": pin}) for pin in ["111111"] * 5 + ["739204"]]
    assert (tries[-1].status_code, ana.participant.badge_set.get().failures) == (429, 5)


@pytest.mark.parametrize("role", ["worker", "reviewer"])
def test_a_new_member_is_told_and_a_mistyped_address_is_mended(plant, as_, mailoutbox, role):
    def told():
        deliver_due()
        return [(one.to, "name is bo" in one.body) for one in mailoutbox if "have a" in one.subject]

    bo = {"uri": "human:bo", "roles": [role]}
    members.add_member(plant.admin, **bo, email="bo@exmaple.org")
    assert told() == [(["bo@exmaple.org"], True)]
    members.add_member(plant.admin, **bo, email="bo@example.org")
    members.add_member(plant.admin, **bo, display_name="Bo")
    assert told()[1:] == [(["bo@example.org"], True)]
    as_(Actor.named(plant.workspace, "human:bo"))
    with pytest.raises(NotAllowed, match="has a sign-in"):
        members.add_member(plant.admin, **bo, email="other@example.org")
