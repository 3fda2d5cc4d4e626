"""Every link in the manual, and every page that the source cites, leads somewhere."""

import re

from tests.site import PACKAGES, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links():
    for page in PAGES:
        for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"\s]+)', prose(page)):
            path, _, anchor = link.partition("#")
            yield page, link, (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {link}"
        for page, link, target, anchor in links()
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_links_to_every_page():
    listed = {target for page, _, target, _ in links() if page == PAGES[0]}
    assert set(PAGES[1:]) - listed == set()


def test_every_page_that_the_source_cites_exists():
    files = [ROOT / "Makefile", *filter(lambda file: file.is_file(), (ROOT / "deploy").rglob("*"))]
    for folder in (*PACKAGES, "templates", "tests"):
        files += [f for f in (ROOT / folder).rglob("*") if f.suffix in (".py", ".html", ".po")]
    cited = {path for f in files for path in re.findall(r"docs/[\w/-]+\.md", f.read_text("utf-8"))}
    assert cited
    assert {path for path in cited if not (ROOT / path).exists()} == set()
