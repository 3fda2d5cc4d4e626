"""An admin cannot come to act as a reviewer or a lead, or look up another workspace's people."""

import pytest

from audit.chain.verification import verify_chain
from audit.doors.pages import page_url
from audit.models import Membership, Participant
from audit.people import invitations, keys, members, workspaces
from audit.people.actors import Actor
from audit.refusals import InvalidInput, NotAllowed
from fragments import capture
from tests.console.browsing import submit
from tests.plant import PUMP

ADD = "/admin/audit/membership/add/"
MINE = "mine@example.org"
ZOE = {"uri": "human:zoe", "display_name": "Zzoe Name", "email": "zzoe@example.org"}


def address(uri):
    return Participant.objects.find(uri).email


def page_of(plant, uri):
    return page_url(Membership.objects.get(workspace=plant.workspace, participant__uri=uri))


@pytest.fixture
def other(plant):
    """The operator of a second workspace, which Zoe works in."""
    operator = Actor.operator(workspaces.create_workspace(workspace_id="wsp_other"))
    members.add_member(operator, roles=["worker"], **ZOE)
    return operator


@pytest.mark.parametrize("email", [MINE, ""])
@pytest.mark.parametrize(
    ("uri", "role"), [("human:quality", "reviewer"), ("human:lead", "escalation")]
)
def test_only_the_operator_changes_the_address_of_a_reviewer_or_lead(plant, uri, role, email):
    keys.create_key(plant.operator, uri=uri)  # with which they may have voted
    for roles in ([role], ["worker"], []):
        with pytest.raises(NotAllowed, match="operator"):
            members.set_member(plant.admin, uri=uri, roles=roles, email=email)
    members.remove_member(plant.admin, uri=uri)
    with pytest.raises(NotAllowed, match="has been a reviewer or quality lead"):
        members.add_member(plant.admin, uri=uri, roles=["worker"], email=email)
    members.add_member(plant.operator, uri=uri, roles=[role], email=email)
    assert address(uri) == email


def test_a_person_is_not_given_a_vote_and_another_address_at_once(plant):
    keys.create_key(plant.operator, uri="human:worker")
    with pytest.raises(NotAllowed, match="operator"):
        members.add_member(plant.admin, uri="human:worker", roles=["reviewer"], email=MINE)


@pytest.mark.parametrize("has", ["voted", "a key", "done nothing"])
def test_an_admin_gives_a_first_address_only_to_a_reviewer_who_has_never_acted(plant, has):
    new = {"uri": "human:new", "roles": ["reviewer"]}
    members.add_member(plant.admin, **new)
    if has == "done nothing":
        assert members.add_member(plant.admin, **new, email=MINE).email == MINE
        assert plant.entries()[-1].facts["changed"] == ["email"]
        return
    if has == "voted":
        plant.vote(Actor.named(plant.workspace, "human:new"), plant.capture())
    else:
        keys.create_key(plant.operator, uri="human:new")
    with pytest.raises(NotAllowed, match="operator"):
        members.add_member(plant.admin, **new, email=MINE)


def test_nobody_is_given_a_vote_with_an_admins_address_in_either_order(plant):
    with pytest.raises(NotAllowed, match="admin's address"):
        members.add_member(
            plant.admin, uri="human:a", roles=["reviewer"], email="Admin@example.org"
        )
    members.add_member(plant.admin, uri="human:worker", roles=["worker"], email="admin@example.org")
    with pytest.raises(NotAllowed, match="admin's address"):
        members.add_member(plant.admin, uri="human:worker", roles=["escalation"])


def test_a_change_is_on_each_of_the_persons_chains_without_its_value(plant, other):
    members.add_member(
        plant.operator, uri="human:zoe", roles=["reviewer"], email="zznew@example.org"
    )
    for operator in (plant.operator, other):
        (entry,) = operator.workspace.entry_set.filter(action="member.details_changed")
        assert (entry.facts["changed"], "zz" in entry.text) == (["email"], False)
        assert verify_chain(operator).verified


def test_the_operator_is_told_that_a_new_address_leaves_the_old_password(plant, as_):
    as_(plant.quality)
    changed = members.add_member(
        plant.operator, uri="human:quality", roles=["reviewer"], email=MINE
    )
    assert "metis changepassword" in changed.note


def test_an_emptied_field_is_cleared_even_after_the_person_has_left(plant, as_):
    client, url = as_(plant.admin), page_of(plant, "human:worker")
    submit(client, url, email="")
    assert address("human:worker") == ""
    assert "no longer a member" in submit(client, url, email=MINE, roles=[]).text
    submit(client, url, email="")
    assert (address("human:worker"), len(plant.entries("member.details_changed"))) == ("", 3)
    with pytest.raises(InvalidInput, match="email is blank"):
        members.add_member(plant.admin, uri="human:lead", roles=["worker"], email=" ")


@pytest.mark.parametrize("has_left", [False, True])
def test_add_a_member_overwrites_nobody(plant, as_, has_left):
    if has_left:
        members.remove_member(plant.admin, uri="human:worker")
    length, client = len(plant.entries()), as_(plant.admin)
    page = submit(client, ADD, uri="human:Worker", email=MINE, roles=["auditor"])
    assert "in the list of members already" in page.text
    assert (address("human:worker"), len(plant.entries())) == ("worker@example.org", length)
    again = submit(client, ADD, uri="human:worker", roles=["worker"])
    assert ("worker is a member" in again.text) == has_left


@pytest.mark.parametrize("way", ["added", "observed", "added after leaving the other"])
def test_an_admin_is_not_shown_what_another_workspace_keeps(plant, other, as_, way):
    client = as_(plant.admin)
    if "leaving" in way:
        members.remove_member(other, uri="human:zoe")
    if way == "observed":
        plant.local = plant.add("human:admin", "capture")
        plant.observe(worker="human:zoe")
    added = members.add_member(plant.admin, uri="human:zoe", roles=["reviewer"])
    assert "confirm that it is the person" in added.note
    url = page_of(plant, "human:zoe")
    shown = [
        added,
        members.list_members(plant.admin),
        members.list_members(plant.quality),
        client.get(url).text,
        submit(client, url, roles=["worker"]).text,
    ]
    assert "zzoe" not in str(shown).lower()
    assert ">zoe<" not in client.get("/admin/audit/membership/?q=Zzoe").text
    with pytest.raises(NotAllowed, match="another workspace") as refusal:
        members.add_member(plant.admin, uri="human:zoe", roles=["worker"], email=MINE)
    assert "zzoe" not in str(refusal.value).lower()

    members.add_member(plant.operator, uri="human:zoe", roles=["worker"])
    assert ZOE["email"] in client.get(url).text
    assert verify_chain(plant.operator).verified


@pytest.mark.parametrize("why", ["typed them", "administers the other too"])
def test_an_admin_who_knows_the_details_sees_them(plant, other, why):
    if why != "typed them":
        members.add_member(other, uri="human:admin", roles=["admin"])
    typed = ZOE if why == "typed them" else {"uri": "human:zoe"}
    assert members.add_member(plant.admin, roles=["worker"], **typed).email == ZOE["email"]


@pytest.fixture
def stranger(plant, other):
    """The admin of the second workspace. Pat works in the first, and has no way in yet."""
    members.add_member(plant.admin, uri="human:pat", roles=["worker"], display_name="Pat")
    members.add_member(other, uri="human:stranger", roles=["admin", "capture"])
    return Actor.named(other.workspace, "human:stranger")


@pytest.mark.parametrize(
    "added", [{"roles": ["worker"], "display_name": "Pat"}, {"roles": ["reviewer", "admin"]}]
)
def test_being_added_to_another_workspace_and_removed_locks_no_admin_out(plant, stranger, added):
    members.add_member(stranger, uri="human:pat", **added)
    with pytest.raises(NotAllowed, match="another workspace"):
        invitations.invite(plant.admin, uri="human:pat")
    members.remove_member(stranger, uri="human:pat")

    assert "human:pat" in {one.uri for one in invitations.invitable("wsp_test")}
    invitations.invite(plant.admin, uri="human:pat")
    for email in (MINE, "pat@example.org"):
        members.add_member(plant.admin, uri="human:pat", roles=["worker"], email=email)
    with pytest.raises(NotAllowed, match="another workspace"):
        members.add_member(stranger, uri="human:pat", roles=["worker"], email=MINE)
    assert address("human:pat") == "pat@example.org"


def test_an_admin_renames_their_own_worker_whom_another_workspace_has_added(plant, stranger):
    members.add_member(stranger, uri="human:pat", roles=["worker"])
    members.add_member(plant.admin, uri="human:pat", roles=["worker"], display_name="Patricia")
    assert Participant.objects.find("human:pat").name_in("wsp_test") == "Patricia"
    assert not stranger.workspace.entry_set.filter(sender="human:admin").exists()
    with pytest.raises(NotAllowed, match="another workspace"):
        members.add_member(plant.admin, uri="human:pat", roles=["worker"], email=MINE)


def test_someone_who_took_part_in_another_workspace_is_not_handed_to_one_admin(plant, stranger):
    members.add_member(stranger, uri="human:pat", roles=["worker"])
    capture.submit_observation(
        stranger, observation_id="1", worker="human:pat", work_as_done="Eased off.", context=PUMP
    )
    members.remove_member(stranger, uri="human:pat")
    with pytest.raises(NotAllowed, match="another workspace"):
        invitations.invite(plant.admin, uri="human:pat")


def test_details_that_are_given_later_stay_with_the_workspace_that_gave_them(plant, stranger):
    members.add_member(plant.admin, uri="human:new", roles=["worker"])
    members.add_member(stranger, uri="human:new", roles=["worker"])
    members.add_member(plant.admin, uri="human:new", roles=["worker"], display_name="Zzname")
    assert "Zzname" not in str(members.list_members(stranger))


def test_losing_the_quorum_or_the_last_lead_is_warned_of(plant, as_):
    assert members.remove_member(plant.admin, uri="human:safety").note is None
    client, url = as_(plant.admin), page_of(plant, "human:process")
    warning = "too few reviewers (1) for the quorum of 2"
    assert warning in client.get(url).text
    assert warning in submit(client, url, roles=["auditor"]).text
    assert "no quality lead" in members.remove_member(plant.admin, uri="human:lead").note
