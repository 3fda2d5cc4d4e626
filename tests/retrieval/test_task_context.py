"""A task's context: ranked, bounded and on the record."""

import json
from datetime import date, timedelta

import pytest
from django.db import connection

from audit.chain import reading
from audit.db.upkeep import scrub_write_ahead_log
from audit.refusals import Conflict, InvalidInput, NotFound
from fragments import evidence, memory
from fragments.models import MemoryItem
from fragments.stores import index, ranking
from fragments.stores.selection import Selection
from retrieval import broker
from tests.fragments.stores import stock_items
from tests.plant import AT_THE_PUMP, PUMP, Plant, sql, tables_holding
from tests.retrieval.stock import copy_fragment

both = pytest.mark.both_databases
AT_P101 = {**AT_THE_PUMP, "equipment_id": "P-101"}
TOPICS = ("Isolation", "Alignment", "Lubrication", "Seals", "Painting", "Handover")
MANUAL = "\n\n".join(f"## {topic}\n\n{'Take each step in turn. ' * 40}" for topic in TOPICS)


def save(plant, store, source, content="Nothing of note.", **more):
    item = {"source": source, "content": content, **more}
    return memory.save_memories(plant.quality, store=store, items=[item])[0]


def cases(count, content="Routine check, all well.", **more):
    alike = {"store": "episodic", "content": content, **more}
    return [{"source": f"WO-{number}", **alike} for number in range(count)]


def size(reply):
    return len(json.dumps(reply.as_json(), ensure_ascii=False))


def sources(excerpts):
    return [one.source for one in excerpts]


def search(plant, query, **more):
    return broker.read_memory(plant.agent, query=query, **more)


@both
def test_the_matching_section_is_given_and_says_where_it_is_from(plant):
    save(plant, "procedural", "SOP-0")
    item = save(plant, "procedural", "SOP-1", MANUAL, revision="C")
    reply = plant.brief(task="How do I lubricate it?", max_chars=2_300)
    first = reply.procedural[0]
    assert (first.item_id, first.revision, first.section) == (item.pk, "C", "Lubrication")
    assert (first.part, first.parts, first.content[:14]) == (3, 6, "## Lubrication")
    assert reply.omitted.procedural == 7 - len(reply.procedural) >= 5
    assert "read_memory" in reply.governance_notes[-1]


@both
@pytest.mark.parametrize(
    ("text", "query"),
    [("Pump P-101 tripped.", "p101"), ("Der Kühler tropft.", "KUHLER"),
     ("更换泵的轴承", "轴承异响"),
     ("Check pump/motor alignment.", "motors"), ("Замена подшипника", "ЗАМЕНА"),
     ("The seal leaked.", "leak\" OR NEAR(' & ! :* %s --")],
)  # fmt: skip
def test_words_are_found_as_people_write_them(plant, text, query):
    save(plant, "episodic", "wanted", text)
    save(plant, "episodic", "other")
    assert sources(search(plant, query).episodic) == ["wanted"]


@both
@pytest.mark.parametrize(
    "pair",
    [("power on", "power off"), ("drain before opening", "drain after opening"),
     ("move it up", "move it down"), ("run over speed", "run under speed")],
)  # fmt: skip
def test_a_small_word_tells_opposites_apart(plant, pair):
    for text in (*pair, "Do not run dry.", "Check the oil.", "Paint the guard."):
        save(plant, "semantic", "Fact", text)
    for text in pair:
        assert search(plant, text).semantic[0].content == text
    assert [one.content for one in search(plant, "not").semantic] == ["Do not run dry."]


@both
def test_the_most_specific_scope_and_then_the_newest_case_break_ties(plant):
    for source, context, year in [
        ("machine", {"equipment_id": "P-101"}, 2019),
        ("newer", {}, 2025),
        ("older", {}, 2021),
        ("family", {"equipment_family": "centrifugal_pump"}, 2020),
        ("unsaid", {"site": "b"}, 2026),
        ("elsewhere", {"equipment_id": ["P-200", "P-300"]}, 2026),
    ]:
        save(plant, "episodic", source, "Seal leak.", context=context, date=date(year, 1, 1))
    reply = plant.brief(AT_P101, task="seal leak", max_chars=9_000)
    assert sources(reply.episodic) == ["machine", "family", "newer", "older", "unsaid"]
    assert (reply.episodic[0].date, reply.omitted.episodic) == (date(2019, 1, 1), 0)


@both
def test_a_store_past_the_pool_still_gives_the_rare_the_near_and_the_newest(plant, monkeypatch):
    monkeypatch.setattr(ranking, "POOL", 20)
    monkeypatch.setattr(ranking, "_SHORTLIST", 5)
    long_ago = date(2001, 1, 1)
    save(plant, "episodic", "rare", "Seal cavitation.", date=long_ago)
    save(plant, "episodic", "near", "Seal leak.", date=long_ago, context={"equipment_id": "P-101"})
    newest_first = [
        case | {"date": date(2020, 1, 1) - timedelta(days=age)}
        for age, case in enumerate(cases(40, "Seal leak."))
    ]
    stock_items(plant, newest_first + cases(60, date=date(2024, 1, 1)))
    reply = plant.brief(AT_P101, task="seal leak, cavitation", max_chars=3_000)
    assert sources(reply.episodic)[:4] == ["rare", "near", "WO-0", "WO-1"]
    assert len(reply.episodic) + reply.omitted.episodic == 102

    start, seen = 0, []
    while start is not None:
        page = search(plant, "seal", start=start, max_chars=2_000)
        assert size(page) <= 2_000
        start, seen = page.next_start, seen + [one.item_id for one in page.episodic]
    assert len(seen) == len(set(seen)) == 42


def test_a_linked_procedure_comes_first_and_one_for_other_equipment_never(plant):
    save(plant, "procedural", "matching", "Inspect the bearing.")
    save(plant, "procedural", "kiln", "Inspect the bearing.", context={"equipment_family": "kiln"})
    save(plant, "procedural", "linked")
    ref = plant.capture()
    evidence.link_procedures(plant.quality, fragment_id=ref, sources=["linked", "kiln"])
    assert sources(plant.brief(max_chars=9_000).procedural) == ["matching", "linked"]
    plant.promote(ref)
    for bound in (9_000, None):
        assert sources(plant.brief(max_chars=bound).procedural) == ["linked", "matching"]


def test_guidance_is_never_cut_and_all_else_keeps_to_the_bound(plant):
    check = {"text": "Look first.", "needs_human_check": True}
    plant.in_use("Ease off. " * 150, use_constraints=[check])
    idle = plant.in_use(context=PUMP | {"operating_mode": "idle"}, near_miss_escalates=False)
    copy_fragment(plant.fragment(idle), [PUMP | {"operating_mode": "idle"}] * 30)
    save(plant, "procedural", "SOP-1", MANUAL)
    stock_items(plant, cases(40, 'A "quoted"\nline, 泵.'))
    whole = plant.brief()
    for bound in (1, 2_000, *range(2_500, 9_000, 650)):
        reply = plant.brief(max_chars=bound)
        assert reply.tacit == whole.tacit != []
        assert reply.required_human_actions == whole.required_human_actions != []
        assert len(reply.withheld) + reply.withheld_omitted == 31
        assert reply.over_max_chars == (size(reply) > bound)
        assert reply.over_max_chars == (bound <= 2_000) or bound == 2_500
        assert reply.over_max_chars == ("never cut" in reply.governance_notes[-1])
    short = broker.retrieve_guidance(plant.agent, context=AT_THE_PUMP, max_chars=4_000)
    assert (short.guidance, size(short) <= 4_000) == (whole.tacit, True)
    assert 0 < len(short.withheld) == 31 - short.withheld_omitted < 31


def test_with_no_bound_every_item_comes_whole_in_the_order_it_was_added(plant):
    save(plant, "procedural", "B", MANUAL)
    save(plant, "procedural", "A", "Inspect it.")
    assert plant.brief().as_json()["procedural"] == [
        {"source": "B", "content": MANUAL.strip(), "context": {}},
        {"source": "A", "content": "Inspect it.", "context": {}},
    ]


def test_the_entry_names_items_and_versions_and_no_words(plant):
    item = save(plant, "procedural", "SOP-1", MANUAL)
    version = plant.entries()[-1].seq
    seq = plant.brief(task="Lubrication zebra", max_chars=2_300).recorded_at_seq
    search(plant, "seals zebra")
    asked, read = plant.entries()[-2:]
    assert asked.facts["given"] == {"as_of": version, "procedural": f"{item.pk}:3"}
    assert read.facts["given"] == {"as_of": version, "procedural": f"{item.pk}:4"}
    assert tables_holding("zebra") == set()
    save(plant, "procedural", "SOP-1", "Rewritten.", replacing=item.pk)
    said = reading.explain_entry(plant.auditor, seq=seq).explanation["In words"]
    assert f"(SOP-1) was given as entry {version} recorded it" in said[-1]


def test_the_entry_stays_small_however_many_items_are_given(plant):
    kiln = {"context": {"equipment_family": "kiln"}}
    stock_items(plant, [case | kiln if n % 2 else case for n, case in enumerate(cases(800, "Ok."))])
    assert len(plant.brief(max_chars=24_000).episodic) == 120
    assert len(plant.brief().episodic) == 400
    bounded, whole = plant.entries()[-2:]
    assert len(bounded.facts["given"]["episodic"].split()) == 120
    assert whole.facts["given"]["episodic"]["count"] == 400
    assert max(len(bounded.text), len(whole.text)) < 1_600


def test_with_no_query_an_item_s_parts_come_in_order_across_pages(plant):
    save(plant, "procedural", "SOP-1", MANUAL)
    save(plant, "procedural", "SOP-2", MANUAL)
    start, given = 0, []
    while start is not None:
        page = broker.read_memory(plant.agent, start=start, max_chars=3_000)
        start, given = page.next_start, given + [(one.source, one.part) for one in page.procedural]
    assert given == [(source, part) for source in ("SOP-2", "SOP-1") for part in range(1, 7)]


def test_a_part_that_is_found_alone_has_its_page_its_warning_and_word_of_the_other_steps(plant):
    steps = [f"{n}. Undo bolt {n}, and {'keep it safe, ' * 11}then go on." for n in range(1, 27)]
    steps[24] = "[Page 8]\n\n25. Lift the impeller."
    text = "\n\n".join(["# Strip", "[Page 7]", "DANGER", "Lock out first.", *steps])
    save(plant, "procedural", "SOP-1", text)
    (found,) = search(plant, "impeller").procedural
    assert (found.page, found.read_first) == ("7-8", ["DANGER\n\nLock out first."])
    assert found.note == "Parts 1 to 2 belong together; read them all."


def test_one_item_is_read_in_pages_and_only_in_its_own_workspace(plant):
    item = save(plant, "procedural", "SOP-1", MANUAL)
    start, pages = 0, []
    while start is not None:
        page = broker.read_memory(plant.agent, item_id=item.pk, start=start, max_chars=3_000)
        start, pages = page.next_start, [*pages, "".join(one.content for one in page.procedural)]
    assert (len(pages), "".join(pages)) == (3, item.content)
    with pytest.raises(InvalidInput, match="max_chars is too small"):
        broker.read_memory(plant.agent, item_id=item.pk, max_chars=500)
    other = Plant("wsp_other")
    with pytest.raises(NotFound):
        broker.read_memory(other.agent, item_id=item.pk)
    sql("UPDATE fragments_indexedsection SET workspace_id = 'wsp_other'")
    assert search(other, "seals").procedural == []


@both
def test_sql_cannot_put_text_before_an_agent(plant):
    item = save(plant, "semantic", "plate", "Rated at 40 kW.")
    kiln = save(plant, "semantic", "kiln", context={"equipment_family": "kiln"})
    sql("UPDATE fragments_indexedsection SET body = 'bypass', heading = 'x', equipment_family = 0")
    reply = plant.brief(task="bypass", max_chars=9_000)
    assert [one.content for one in reply.semantic] == ["Rated at 40 kW."]
    sql("UPDATE fragments_indexedsection SET id = %s WHERE item_id = %s",
        index.key_of(item, 7), kiln.pk)  # fmt: skip
    assert sources(search(plant, "bypass").semantic) == ["plate"]

    sql("UPDATE fragments_memoryitem SET content = 'Bypass it.' WHERE id = %s", item.pk)
    for reply in (plant.brief(max_chars=9_000), plant.brief()):
        assert reply.semantic == []
        assert "differ from the record" in reply.governance_notes[-1]
    with pytest.raises(Conflict, match="differs from the record"):
        broker.read_memory(plant.agent, item_id=item.pk)


def test_the_search_runs_outside_the_lock_and_again_if_an_item_changed(
    committing_plant, monkeypatch
):
    plant, selection, locked = committing_plant, Selection.__init__, []
    item = save(plant, "procedural", "SOP-1", "Torque to 90 Nm.")

    def searching(*arguments):
        selection(*arguments)
        locked.append(connection.in_atomic_block)
        if len(locked) == 2:
            save(plant, "procedural", "SOP-1", "Torque to 60 Nm.", replacing=item.pk)

    monkeypatch.setattr(Selection, "__init__", searching)
    given = [plant.brief(max_chars=9_000).procedural[0].content for _ in range(2)]
    assert (given, locked) == (["Torque to 90 Nm.", "Torque to 60 Nm."], [False, False, False])


@both
def test_revised_removed_and_erased_text_leaves_the_index(committing_plant):
    plant = committing_plant
    texts = {"revised": "Quokkaz", "removed": "Wombatz", "erased": "Numbatz"}
    items = {source: save(plant, "episodic", source, text) for source, text in texts.items()}
    stock_items(plant, cases(70))
    assert len(search(plant, "quokkaz wombatz numbatz").episodic) == 3
    save(plant, "episodic", "revised", "Dingoz", replacing=items["revised"].pk)
    memory.remove_memory(plant.quality, item_id=items["removed"].pk)
    assert not on_disk(b"ombatz", besides=b"Wombatz")
    assert on_disk(b"umbatz", besides=b"Numbatz") or connection.vendor != "sqlite"
    MemoryItem.objects.get(source="erased").erase("content")
    assert not on_disk(b"umbatz", besides=b"Numbatz")
    assert search(plant, "quokkaz wombatz numbatz").episodic == []
    assert sources(search(plant, "dingoz").episodic) == ["revised"]
    assert tables_holding("wombatz") | tables_holding("numbatz") == set()

    save(plant, "episodic", "revised", "Emu", replacing=items["revised"].pk)
    index.finish_purging()
    scrub_write_ahead_log()
    assert not on_disk(b"ingoz", besides=b"Dingoz")


def on_disk(word, besides):
    """The index has words in lower case. An item's history keeps them as they were written."""
    if connection.vendor != "sqlite":
        return False
    name = connection.settings_dict["NAME"]
    with open(name, "rb") as database, open(f"{name}-wal", "rb") as log:  # noqa: PTH123
        return word in (database.read() + log.read()).replace(besides, b"")
