import re

from tests.site import ROOT


def test_the_example_in_the_docs_prints_what_the_docs_say(site):
    page = (ROOT / "docs" / "python.md").read_text()
    example, output = (
        re.search(rf"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("python", "text")
    )
    done = site.python(example)
    assert (done.stderr, done.stdout) == ("", output)
