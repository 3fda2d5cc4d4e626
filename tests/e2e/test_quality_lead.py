"""A quality lead on a phone, from the link in the mail."""

import json
import re
from email import message_from_bytes, policy
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from playwright.sync_api import expect

from tests.e2e.test_browser import AXE, PHONE, VIOLATIONS, sign_in  # noqa: F401 - a fixture
from tests.site import ROOT, eventually

STOCK = f"""
import sys; sys.path.insert(0, {str(ROOT)!r})
from fragments.models import Fragment
from tests.retrieval.stock import copy_fragment
more = [{{}}, {{"operating_mode": "tramming"}}, {{"shift_pattern": "night"}}, {{}}]
copy_fragment(
    Fragment.objects.get(number=1),
    [{{"equipment_family": "excavator", "trigger_context": f"fault_{{n}}", **more[n % 4]}}
     for n in range(20)],
)
"""
DIGGING = {
    "equipment_family": "excavator",
    "trigger_context": "leak",
    "operating_mode": "digging",
    "shift_pattern": "day",
    "risk_class": "low",
}


def test_a_lead_goes_from_the_mail_to_go_to_stop_and_to_none_of_these(site, sign_in):  # noqa: F811
    site.run("shell", "-c", STOCK)
    site.run("workspace", "set", "near_misses=hold")
    page = sign_in("quality-lead", PHONE)
    server = page.url.partition("/admin")[0]
    site.run("member", "add", "agent:shift", "--role", "agent")
    key = {"Authorization": "Bearer " + site.json("key", "create", "agent:shift")["key"]}

    def ask(context, **more):
        body = json.dumps({"context": context, **more}).encode()
        with urlopen(Request(f"{server}/v1/workspaces/wsp_pump_1/retrieve", body, key)) as reply:
            return json.load(reply)

    def follow_the_mail(answer):
        def mails():
            saved = (path.read_bytes() for path in (site.home / "mail").glob("*"))
            found = (message_from_bytes(one, policy=policy.default) for one in saved)
            return [one for one in found if answer["escalation_task_id"] in one.get("Subject", "")]

        text = eventually(mails)[0].get_body(["plain"]).get_content()
        assert "hatch" not in text
        page.goto(urlsplit(re.search(r"http\S+/escalation/\S+", text)[0]).path)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    def press(button, reason=""):
        page.get_by_label("Your reason").fill(reason)
        page.get_by_role("button", name=button).click()
        expect(page.get_by_text("is decided")).to_be_visible()

    def kiln(machine, shell):
        readings = {"environmental_conditions": {"shell": shell}}
        return {"equipment_id": machine, **readings, "risk_class": "critical"}

    ask(kiln("K-1", 300.1), intent="Open the hatch.")
    follow_the_mail(ask(kiln("K-1", 300.4)))
    expect(page.get_by_text("Shell is 300.1 to 300.4")).to_be_visible()
    expect(page.get_by_text("Open the hatch.")).to_be_visible()
    press("Go on", "It is cooling as planned.")
    assert ask(kiln("K-1", 300.2))["required_human_actions"] == []

    follow_the_mail(ask(kiln("K-2", 410)))
    page.get_by_label("Your reason").fill(" ")
    page.get_by_role("button", name="Stop the work").click()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    press("Stop the work", "Let it cool first.")
    (action,) = ask({"equipment_id": "K-2", "risk_class": "low"})["required_human_actions"]
    assert action.endswith("Let it cool first.")

    answer = ask({**DIGGING, "equipment_id": "EX-A"})
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("link", name="Home").click()
    page.get_by_role("link", name=answer["escalation_task_id"]).click()
    expect(page.locator(".group h2")).to_have_text(
        [
            "Differs: trigger is leak 10",
            "Differs: operating mode is digging and trigger is leak 5",
            "Differs: shift is day and trigger is leak 5",
        ]
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.evaluate(AXE)
    assert page.evaluate(VIOLATIONS) == []
    page.get_by_label("Whatever the value").check()
    press("None of these applies")
    answer = ask({**DIGGING, "equipment_id": "EX-B", "trigger_context": "noise"})
    assert (answer["required_human_actions"], answer["escalation_task_id"]) == ([], None)


def test_a_lead_stops_a_machine_from_home_in_three_taps_and_a_reason(site, sign_in, tmp_path):  # noqa: F811
    (register := tmp_path / "assets.csv").write_text(
        "equipment_id,description,parent\nP-102,Feed pump,\nM-7,Its motor,P-102\n"
    )
    site.run("load", "assets", register, "--as", "human:demo-quality-reviewer")
    (motor := tmp_path / "motor.json").write_text('{"equipment_id": "M-7", "risk_class": "low"}')
    page = sign_in("quality-lead", PHONE)
    button = page.get_by_role("link", name="Stop a machine")
    expect(button).to_be_in_viewport()
    button.click()
    page.get_by_role("combobox", name="Its id").fill("feed")
    page.get_by_role("option", name="P-102").click()
    page.get_by_label("Your reason").fill("The casing is cracked.")
    page.evaluate(AXE)
    assert page.evaluate(VIOLATIONS) == []
    expect(page.get_by_role("button", name="Stop the work")).to_be_in_viewport()
    page.get_by_role("button", name="Stop the work").click()
    expect(page.get_by_text("it covers: P-102, M-7")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert site.json("retrieve", "--context", motor)["verdict"] == "stop"

    page.get_by_label("Your reason").fill("It has been replaced.")
    page.get_by_role("button", name="Lift it").click()
    expect(page.get_by_text("STOP-00001 is lifted.")).to_be_visible()
    assert site.json("retrieve", "--context", motor)["verdict"] == "go"
