import re

import pytest
from django.test import Client

from audit.chain.verification import verify_chain
from audit.models import ApiKey
from audit.people import keys, members, workspaces
from audit.people.actors import Actor
from tests.console.browsing import opened, submit

AGENT = {"uri": "agent:line", "roles": ["agent"]}


def works_in(new, workspace_id):
    client = Client(headers={"Authorization": f"Bearer {new.key}"})
    is_served = client.get(f"/v1/workspaces/{workspace_id}/memory").status_code == 200
    assert (workspace_id in client.get("/v1/workspaces").text) == is_served
    return is_served


@pytest.mark.parametrize("maker", ["admin", "operator", "agent"])
def test_removal_ends_a_members_keys_for_good(plant, maker):
    old = keys.create_key(getattr(plant, maker), uri="agent:line")
    members.set_member(plant.admin, uri="agent:line", roles=["agent", "capture"])
    assert works_in(old, "wsp_test")
    members.remove_member(plant.admin, uri="agent:line")
    assert [key.state for key in keys.list_keys(plant.admin)] == ["ended"]
    members.add_member(plant.admin, **AGENT)
    new = keys.create_key(plant.admin, uri="agent:line")
    assert [works_in(key, "wsp_test") for key in (old, new)] == [False, True]
    assert [key.state for key in keys.list_keys(plant.admin)] == ["ended", "active"]
    refused = Client(headers={"Authorization": f"Bearer {old.key}"}).get("/v1/workspaces/wsp_test")
    assert "when its holder was removed" in refused.text
    assert verify_chain(plant.operator).verified


def test_a_key_for_several_workspaces_ends_only_where_its_holder_was_removed(plant):
    other = Actor.operator(workspaces.create_workspace(workspace_id="wsp_other"))
    members.add_member(other, **AGENT)
    made = [keys.create_key(maker, uri="agent:line") for maker in (plant.operator, other)]
    members.remove_member(plant.admin, uri="agent:line")
    members.add_member(plant.admin, **AGENT)
    assert [(works_in(k, "wsp_test"), works_in(k, "wsp_other")) for k in made] == [
        (False, True)
    ] * 2
    assert [keys.list_keys(who)[0].state for who in (plant.admin, other)] == ["ended", "active"]


def test_a_key_that_an_earlier_release_left_to_a_removed_member_does_not_come_back(plant):
    old = keys.create_key(plant.admin, uri="agent:line")
    with pytest.MonkeyPatch.context() as as_it_was:
        as_it_was.setattr(keys, "end_with_membership", lambda *_: None)
        members.remove_member(plant.admin, uri="agent:line")
    assert keys.list_keys(plant.admin)[0].state == "ended"
    members.add_member(plant.admin, **AGENT)
    assert not works_in(old, "wsp_test")


def test_reloading_the_page_that_shows_a_key_makes_no_second_one(plant, as_):
    client, url = as_(plant.admin), "/admin/audit/apikey/add/"
    form = opened(client, url) | {"uri": "agent:line"}
    first, reloaded = (submit(client, url, form).text for _ in range(2))
    assert re.search(r"metis_\w{77}", first)[0] not in reloaded
    assert "cannot be shown again" in reloaded
    assert ApiKey.objects.count() == 1
    submit(client, url, uri="agent:line")
    assert ApiKey.objects.count() == 2
