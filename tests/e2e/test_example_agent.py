"""Runs the agent in docs/example-agent.md, as it is written there, against a real server."""

import re
import sys

import pytest

from tests.site import ROOT, eventually

pytestmark = pytest.mark.after_the_demo

PAGE = (ROOT / "docs" / "example-agent.md").read_text()
AGENT = re.search(r"```python\n(.*?)```", PAGE, re.S)[1]
SENTENCE = re.search(r"Tell it `(.*?)`", PAGE)[1]
GUIDANCE = "I ease the pump off early"


def test_the_example_agent_goes_from_a_sentence_to_an_outcome_or_stops_when_told(site, tmp_path):
    def run(risk, *decision):
        typed, printed = tmp_path / "typed", tmp_path / "printed"
        typed.write_text(
            "\n".join([SENTENCE, "centrifugal_pump", "high_load", risk, "yes", "helped", ""])
        )
        with (
            typed.open() as stdin,
            printed.open("w") as out,
            site.running(
                [sys.executable, "-c", AGENT], stdin=stdin, stdout=out, stderr=out
            ) as agent,
        ):
            eventually(lambda: "ESC-" in printed.read_text() or agent.poll() is not None)
            assert agent.poll() is None, printed.read_text()
            assert GUIDANCE not in printed.read_text()
            task = re.search(r"ESC-\d+", printed.read_text())[0]
            site.run(
                "escalation",
                "decide",
                task,
                "--as",
                "human:lead",
                "--rationale",
                "Seen.",
                *decision,
            )
            assert agent.wait(60) == 0, printed.read_text()
        return printed.read_text()

    def outcomes():
        return [one["outcome"] for one in site.json("fragment", "outcomes", "TF-00001")]

    site.run("member", "add", "agent:line-3", "--role", "agent")
    site.run("member", "add", "human:lead", "--role", "escalation")
    key, before = site.json("key", "create", "agent:line-3")["key"], outcomes()
    with site.serving() as server:
        site.env |= {"METIS": server["url"], "METIS_KEY": key, "POLL_SECONDS": "0.1"}
        site.env["no_proxy"] = "127.0.0.1"
        assert GUIDANCE in run("high", "--outcome", "applies", "--action", "proceed")
        assert outcomes() == ["helped", *before]
        stopped = run("critical", "--outcome", "does_not_apply", "--action", "stop")
        assert (GUIDANCE in stopped, "stop" in stopped.lower()) == (False, True)
        assert outcomes() == ["helped", *before]
