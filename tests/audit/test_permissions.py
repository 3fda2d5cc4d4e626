"""Roles as Django's object permissions."""

from django.contrib.auth.models import Permission
from guardian.shortcuts import get_objects_for_user

from audit.models import RoleGrant, Workspace
from audit.people import members
from fragments.models import Fragment
from tests.plant import Plant


def may_review(actor, workspace):
    person = actor.participant
    listed = workspace in get_objects_for_user(person, "audit.reviewer", Workspace)
    assert person.has_perm("audit.reviewer", workspace) == listed
    return listed


def test_a_role_is_a_permission_on_its_own_workspace_alone(plant):
    other = Plant("wsp_other")
    outsider = other.add("human:outsider", "reviewer")
    assert may_review(plant.quality, plant.workspace)
    assert not may_review(plant.lead, plant.workspace)
    assert not may_review(outsider, plant.workspace)
    assert not plant.quality.participant.has_perm("audit.reviewer")


def test_a_permission_ends_with_its_role(plant):
    members.set_member(plant.admin, uri="human:safety", roles=["auditor"])
    assert not may_review(plant.safety, plant.workspace)


def test_a_grant_that_no_verb_made_permits_nothing(plant):
    RoleGrant.stored.create(
        user=plant.lead.participant,
        content_object=plant.workspace,
        permission=Permission.objects.get(codename="reviewer"),
    )
    assert not may_review(plant.lead, plant.workspace)


def test_only_its_contributor_has_a_permission_on_a_fragment(plant):
    fragment = plant.fragment(plant.capture())
    worker, colleague = plant.worker.participant, plant.colleague.participant
    assert worker.has_perm("fragments.contributor", fragment)
    assert not colleague.has_perm("fragments.contributor", fragment)
    assert list(get_objects_for_user(worker, "fragments.contributor", Fragment)) == [fragment]
