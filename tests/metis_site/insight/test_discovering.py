"""`metis discover`, and the commands that follow from it."""

import pytest

from metis_site.demo.from_a_log import LOG, SCENARIO
from tests.discovery.scene import JOBS, WORDS, WORN

DISCOVER = ("discover", JOBS, "--action", "Eased off=yes")


def test_a_log_can_be_tried_before_there_is_a_workspace(metis):
    found = metis(*DISCOVER, "--ignore", "Material", "--ignore", "coolant", "--json")
    (pattern,) = found["patterns"]
    assert (pattern["conditions"], pattern["rows"], pattern["pattern_id"]) == (WORN, 113, None)
    assert (round(pattern["rate"], 2), round(pattern["base_rate"], 2)) == (0.69, 0.11)
    assert "nothing was kept" in found["note"]


def test_a_folder_lists_its_tags_and_then_gives_what_came_before_one_of_them(metis, tmp_path):
    header, *rows = LOG.read_text("utf-8").splitlines(keepends=True)
    (folder := tmp_path / "exports").mkdir()
    for name, some in (("a.csv", rows[2_000:]), ("b.csv", rows[:2_000]), (".~lock.csv", ["?"])):
        (folder / name).write_text(header + "".join(some), "utf-8")
    first, *others = metis("discover", folder, "--json")
    assert first["actions"] == ["Feed override falls", "Feed override rises"]
    assert [(tag["name"], tag["actions"]) for tag in others if tag["actions"]] == []
    said = metis("discover", folder, "--action", first["actions"][0], "--before", "1min")
    assert said.startswith("Feed override fell within a minute in ")
    assert "spells with torque above 50 Nm, against" in said
    assert "FROM THE ACTION" in said
    assert "feed rate" not in said


def test_a_column_of_words_is_only_said_to_matter_until_it_is_included(plant, metis):
    said = metis(*DISCOVER)
    assert "add: --include Material" in said
    assert "stainless" not in said + str(metis("pattern", "list", "--json"))
    assert "material stainless" in metis(*DISCOVER, "--include", "Material")


def test_noise_gives_an_empty_list_and_says_so(metis):
    noise = ("discover", JOBS, "--action", "Equipment=LATHE-1")
    assert metis(*noise, "--json")["patterns"] == []
    assert "No pattern" in metis(*noise)


def test_from_a_log_to_an_answer_on_the_command_line(plant, metis):
    assert "gives the action away" in metis(*DISCOVER)
    first = metis("topic", "list", "--json")[0]["topic_id"]
    metis("question", "choose", "--equipment-family", "lathe", "--as", "human:worker")
    ref = metis("topic", "ask", first, "--json")["question_id"]
    assert ref in metis("question", "waiting", "--as", "human:worker")
    said = ("--account", WORDS, "--consent", "granted", "--as", "human:worker")
    metis("question", "answer", ref, *said)
    shown = metis("question", "show", ref, "--json")
    assert (shown["pattern"]["pattern_id"], shown["answers"][0]["account"]) == (first, WORDS)


@pytest.mark.slow
def test_the_demo_tells_this_story_first_and_leaves_the_pump_active(metis):
    played = metis("demo", "--json")
    first = played["scenarios"][0]
    steps = {step["step"]: step["text"] for step in first["steps"]}
    assert (first["scenario"], played["workspace"]) == (SCENARIO, "wsp_pump_1")
    assert "gets TF-00001" in steps["Served"]
    assert steps["Where to ask"].startswith("TF-00001 now covers")
    assert "and verifies" in steps["The record"]
