"""Which measures run on which sites, in what order."""

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from tests.benchmarks import crowds, measures, peer, previews, reporting, sites, suggesting
from tests.benchmarks.sites import say


@dataclass(frozen=True)
class Sizes:
    small: tuple[int, int]  # fragments and entries
    large: tuple[int, int]
    effort: int  # scales the number of calls
    assets: int
    pages: int | None = None  # how many of the pages are timed; by default, all


FULL = Sizes(small=(100, 1_000), large=(100_000, 1_000_000), effort=20, assets=50_000)
TINY = Sizes(small=(20, 400), large=(20, 400), effort=1, assets=200, pages=3)


def at_scale(kept, scratch, sizes, postgres=None):
    made = {
        size: sites.copy(sites.built(kept, *size), scratch / str(size[0]), size[0], postgres)
        for size in {sizes.small, sizes.large}
    }
    small, large = made[sizes.small], made[sizes.large]
    say("measuring")
    yield from measures.counting(small, large)
    yield from measures.starting(small, large, sizes.effort)
    with _serving(made.values()):  # this comes first, before the small one has grown
        yield from measures.reading(small, large, sizes.effort, [*large.pages][: sizes.pages])
    with _serving(made.values()):  # afresh, so that pages and retrievals each have their own peak
        yield from measures.retrieving(small, large, sizes.effort)
        yield from measures.storing(large, sizes.effort)
        yield from measures.harder_calls(large, sizes.effort)
        yield from crowds.nearby(large, sizes.effort)
    if postgres:
        yield from crowds.far_away(large, sizes.effort)
    yield from measures.verifying(small, large, sizes.effort)
    yield from suggesting.rows(scratch, sizes.assets, postgres, calls=5 * sizes.effort)
    yield from reporting.rows(large)
    yield from previews.rows(large)
    yield from measures.under_floors(small, sizes.effort)


@contextmanager
def _serving(some):
    with ExitStack() as servers:
        for site in some:
            servers.enter_context(site.started())
        yield


def beside_the_peer(kept, scratch, sizes):
    program = peer.install(kept / "peer-venv")
    for fragments in (100, 1_000):
        source = sites.built(kept, fragments, 10 * fragments)
        ours = sites.copy(source, scratch / f"ours-{fragments}", fragments)
        theirs = peer.built(program, kept, fragments).copy(scratch / f"theirs-{fragments}")
        yield from measures.against_the_peer(ours, theirs, sizes.effort)
    ours, theirs = sites.BenchSite(scratch / "ours"), peer.Peer(program, scratch / "theirs")
    yield from measures.over_stdio(ours, theirs, sizes.effort)
