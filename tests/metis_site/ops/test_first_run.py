"""The checklist that an admin sees until a workspace is ready."""

import re

from audit.people import keys, members, workspaces
from audit.people.actors import Actor
from fragments import assets
from retrieval import broker
from tests.plant import AT_THE_PUMP

TEST_MAIL = "/admin/metis_site/test-mail/"


def to_do(client):
    panel = re.search(r"first-run.*?</section>", client.get("/admin/").text, re.DOTALL)
    return re.findall(r"<strong>(.*?)</strong>", panel[0]) if panel else None


def test_each_step_is_ticked_only_once_it_is_really_done_and_then_the_list_goes(db, as_, smtp):
    workspace = workspaces.create_workspace(workspace_id="wsp_new")

    def add(uri, role, **details):
        members.add_member(Actor.operator(workspace), uri=uri, roles=[role], **details)
        return Actor.named(workspace, uri)

    admin = add("human:admin", "admin", email="admin@example.org")
    reviewer, agent = add("human:one", "reviewer"), add("agent:line", "agent")
    add("human:lead", "escalation")
    keys.revoke_key(admin, key_id=keys.create_key(admin, uri=agent.uri).id)
    client = as_(admin)
    left = to_do(client)
    assert (len(left), to_do(as_(reviewer))) == (6, None)
    for step in (
        lambda: add("human:two", "reviewer"),
        lambda: add("human:lead", "escalation", email="lead@example.org"),
        lambda: client.post(TEST_MAIL),
        lambda: assets.save_assets(reviewer, assets=[{"equipment_id": "P-1"}]),
        lambda: keys.create_key(admin, uri=agent.uri),
        lambda: broker.retrieve_guidance(agent, context=AT_THE_PUMP),
    ):
        step()
        left = left[1:]
        assert to_do(client) == (left or None)
    assert smtp.subjects("admin") == ["A test of Metis's mail"]


def test_mail_counts_only_if_the_server_that_is_now_set_has_taken_a_test(
    plant, as_, smtp, settings
):
    client, step = as_(plant.admin), "Mail that really sends"
    smtp.replies["MAIL"] = "530 Authentication required"
    assert "530 Authentication required" in client.post(TEST_MAIL, follow=True).text
    assert step in to_do(client)
    smtp.replies.clear()
    client.post(TEST_MAIL)
    assert step not in to_do(client)
    settings.EMAIL_HOST_USER = "another"
    assert step in to_do(client)
    settings.EMAIL_BACKEND = "metis_site.notifications.mail.FolderBackend"
    assert "only written to a folder" in client.post(TEST_MAIL, follow=True).text
    assert step in to_do(client)
