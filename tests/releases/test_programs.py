"""A program that was written against a release works in this one."""

import lzma
import re
import sys
from pathlib import Path

import pytest

from tests.releases.save import example
from tests.site import ROOT

HERE = Path(__file__).parent
# Django's admin routed these in 0.1.0, but they had no row to show and refused everyone.
NEVER_ANSWERED = re.compile(r"page /admin/\w+/(tally|upload|gatetrial)/(add|<>/change)/")
# A page for people that is now part of the report, as the changelog says.
MERGED = {"page /admin/metis_site/tally/"}
# Each script runs once, however many releases had it.
EXAMPLES = sorted({example()[0], *(path.read_text() for path in HERE.glob("*.example.txt"))})


def test_no_name_is_lost_and_no_caller_must_give_more(site):
    with (site.home / "listed").open("w+") as listed:
        command = [sys.executable, HERE / "interface.py"]
        with site.running(command, forks=False, cwd=ROOT, stdout=listed) as listing:
            assert listing.wait(120) == 0
        listed.seek(0)
        now = set(listed.read().splitlines())
    for saved in sorted(HERE.glob("*.interface.xz")):
        then = set(lzma.decompress(saved.read_bytes()).decode().splitlines())
        lost = [line for line in then - now - MERGED if not line.startswith("needs ")]
        assert [line for line in lost if not NEVER_ANSWERED.fullmatch(line)] == [], saved.name
        assert [line for line in now - then if _needed_by(line) in then] == [], saved.name


def _needed_by(line):
    """The call or the field that cannot be given without what this line names."""
    if line.startswith("needs "):
        return line.removeprefix("needs ").rpartition(" ")[0].removesuffix(" takes")
    return None


@pytest.mark.parametrize("index", range(len(EXAMPLES)))
def test_the_python_example_of_each_release_prints_its_guidance(site, index):
    done = site.python(EXAMPLES[index])
    assert (done.stderr, done.stdout) == ("", example()[1])
