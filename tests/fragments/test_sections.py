import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fragments.stores import index
from fragments.stores.outline import Outline

BODY = "Do the work with care. " * 70


@pytest.mark.parametrize(
    ("headings", "trails"),
    [
        (["# Pump\n\n## Start", "### Prime", "## Stop"],
         ["Pump > Start", "Pump > Start > Prime", "Pump > Stop"]),
        (["Start\n=====", "Prime\n-----", "Stop\n====="], ["Start", "Start > Prime", "Stop"]),
        (["1 Start", "1.1 Prime", "2. Stop"], ["1 Start", "1 Start > 1.1 Prime", "2. Stop"]),
        (["START", "PRIME", "STOP"], ["START", "PRIME", "STOP"]),
    ],
)  # fmt: skip
def test_a_long_text_is_split_at_its_headings_however_they_are_written(headings, trails):
    text = "\n\n".join(f"{heading}\n\n{BODY}" for heading in headings)
    assert [section.heading for section in index.split_sections(text)] == trails


@pytest.mark.parametrize("line", ["2. Open the valve.", "WARNING", "```\n# a comment\n```"])
def test_a_step_a_warning_or_a_comment_starts_no_section(line):
    text = f"START\n\n{BODY}\n\n{line}\n\nGo on.\n\nSTOP\n\n{BODY}"
    assert [section.heading for section in index.split_sections(text)] == ["START", "STOP"]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(["# A\nb\n" * 600, "\n\n", "## B\n", "x" * 4_000, BODY, "```\n"])))
def test_sections_lose_nothing_and_keep_to_their_limits(pieces):
    text = "".join(pieces)[:100_000]
    found = index.split_sections(text)
    assert "".join(section.text for section in found) == text
    assert len(found) <= index.MOST_SECTIONS
    assert max(len(section.text) for section in found) <= index.LONGEST_SECTION


@pytest.mark.parametrize(
    ("before", "carried", "is_tied"),
    [
        (f"# A\n\n{BODY}\n\nDANGER: Lock out.\n\n# B\n\n1. Go.", ["DANGER: Lock out."], False),
        (f"# A\n\nCaution: hot.\n\n{BODY}\n\n## B\n\n1. Go.", ["Caution: hot."], False),
        (f"# A\n\n{BODY}\n\n# Warning\n\nHot.\n\n# B\n\n1. Go.", ["# Warning\n\nHot."], False),
        (f"# A\n\nCaution: hot.\n\n{BODY}\n\n# B\n\n1. Go.", None, False),
        (f"# A\n\nNever hurry.\n\n1. Stop.\n\n{BODY}\n\n# 2. Lock out", ["Never hurry."], True),
        (f"# A\n\nNever hurry.\n\n| 1 | Stop |\n\n{BODY}", ["Never hurry."], True),
        (f"# A\n\nNever hurry.\n\n4.1 Stop.\n\n{BODY}", ["Never hurry."], True),
        (f"# 1. Scope\n\n{BODY}\n\n# 2. Purpose", None, False),
    ],
    ids=range(8),
)
def test_steps_take_the_warnings_that_are_about_them(before, carried, is_tied):
    outline = Outline(f"{before}\n\n{BODY}")
    place = outline.place_of(len(outline.parts) - 1)
    assert (place["read_first"], "note" in place) == (carried, is_tied)


def test_a_part_of_a_table_takes_its_header_and_a_heading_is_on_the_page_that_it_opens():
    rows = "| M8 | 25 |\n" * 300
    outline = Outline(f"# A\n\n[Page 1]\n\nGo.\n\n# B\n\n[Page 2]\n\n| Bolt | Nm |\n{rows}")
    places = [outline.place_of(number) for number in range(3)]
    assert [place["page"] for place in places] == ["1", "2", "2"]
    assert places[2]["read_first"] == ["| Bolt | Nm |"]


def test_a_query_is_plain_words():
    assert index.query_words('How do I "prime" P-101* OR (Kühler)?') == [
        "prime",
        "101",
        "p101",
        "kuhler",
    ]
