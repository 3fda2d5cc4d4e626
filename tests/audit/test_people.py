import pytest

from audit.models import Participant, Policy
from audit.people import members, policy, workspaces
from audit.people.actors import Actor
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound
from fragments import library
from tests.plant import Plant


@pytest.mark.parametrize("name", ["../up", "a/b", ".hidden", "two words", "x" * 129, ""])
def test_a_workspace_id_must_be_safe_as_a_file_name(db, name):
    with pytest.raises(InvalidInput, match="workspace_id"):
        workspaces.create_workspace(workspace_id=name)


@pytest.mark.both_databases
def test_workspace_ids_that_differ_only_in_case_clash(plant):
    with pytest.raises(Conflict):
        workspaces.create_workspace(workspace_id="WSP_TEST")


def test_nothing_crosses_workspaces(plant):
    ref, other = plant.in_use(), Plant("wsp_other")
    outsider = plant.add("human:outsider", "reviewer")
    assert other.served() == []
    with pytest.raises(NotFound):
        library.show_fragment(other.quality, fragment_id=ref)
    with pytest.raises(NotAllowed):
        library.list_fragments(Actor(other.workspace, outsider.participant))
    assert other.capture() == ref == "TF-00001"


@pytest.mark.parametrize("role", ["worker", "reviewer", "escalation", "admin"])
def test_an_agent_cannot_hold_a_persons_role(plant, role):
    with pytest.raises(InvalidInput, match="human"):
        plant.add("agent:bot", role)
    assert Participant.objects.find("agent:bot") is None


@pytest.mark.parametrize(
    "uri", ["service:metis", "agent:LOCAL", "human:pseudonym-1", "bob", "human:"]
)
def test_reserved_and_malformed_uris_are_refused(plant, uri):
    with pytest.raises(InvalidInput):
        members.add_member(plant.admin, uri=uri, roles=["auditor"])


@pytest.mark.both_databases
def test_two_spellings_of_a_uri_are_one_member(plant):
    member = members.add_member(plant.admin, uri="human:QUALITY", roles=["auditor"])
    assert (member.uri, member.roles) == ("human:quality", ["reviewer", "auditor"])


def test_only_an_admin_manages_members_and_policy(plant):
    with pytest.raises(NotAllowed):
        members.add_member(plant.quality, uri="human:friend", roles=["reviewer"])
    with pytest.raises(NotAllowed):
        policy.set_policy(plant.quality, quorum=1)


def test_the_last_admin_cannot_lock_the_workspace(plant):
    with pytest.raises(Conflict, match="no admin"):
        members.remove_member(plant.admin, uri="human:admin")


@pytest.mark.parametrize("way", [{"password": "a hash"}, {"last_login": "2027-01-01T00:00Z"}])
def test_an_admin_cannot_redirect_the_mail_of_someone_who_signs_in(plant, way):
    vars(plant.quality.participant).update(way)
    plant.quality.participant.save()
    with pytest.raises(NotAllowed, match="operator"):
        members.add_member(
            plant.admin, uri="human:quality", roles=["reviewer"], email="x@example.org"
        )


@pytest.mark.parametrize(
    ("setting", "value", "said"),
    [
        ("qorum", "2", "did you mean quorum"),
        ("quorum", "0", "from 1 to 20"),
        ("quorum", "two", "from 1 to 20"),
        ("quorum", 2.5, "from 1 to 20"),
        ("signed_votes_only", "perhaps", "true or false"),
    ],
)
def test_a_bad_setting_names_its_cure_and_changes_nothing(plant, setting, value, said):
    with pytest.raises(InvalidInput, match=said):
        policy.set_policy(plant.admin, whisper_budget=9, **{setting: value})
    assert Policy.of(plant.workspace.pk).whisper_budget == 5


def test_a_quorum_above_the_reviewer_count_is_refused(plant):
    with pytest.raises(Conflict, match="3 reviewers"):
        policy.set_policy(plant.admin, quorum=4)
