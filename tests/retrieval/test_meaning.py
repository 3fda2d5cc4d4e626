"""Search by meaning, with the real default model."""

import json
import shutil
from datetime import date

import pytest
from django.db import connection

from audit.chain.verification import verify_chain
from audit.refusals import InvalidInput
from fragments import assets, memory
from fragments.lifecycle import colleagues
from fragments.models import Asset, SectionVector
from fragments.stores import embeddings, ranking, vectors
from metis_site.ops import sweep
from retrieval import broker
from retrieval.machine_pages import read_machine
from tests.plant import PUMP, Plant, sql
from tests.retrieval.test_task_context import save, search, sources
from tests.site import eventually

both = pytest.mark.both_databases
PROCEDURES = {
    "Painting": "Sand the housing and apply two coats of enamel.",
    "Visitors": "Guests sign the register at reception and wear a badge.",
    "Lubrication": "Apply lithium grease to each bearing monthly.",
    "Priming": "Open the vent valve and fill the casing with liquid until all air has escaped.",
}
BLEED = "How do I bleed it?"


@pytest.fixture
def stocked(plant, sentence_model):
    saved = {name: save(plant, "procedural", name, text) for name, text in PROCEDURES.items()}
    vectors.make_waiting()
    return saved


def found(plant, query=BLEED, **more):
    return sources(search(plant, query, **more).procedural)


@both
@pytest.mark.parametrize("pool", [ranking.POOL, 2])
def test_other_words_find_a_section_until_the_model_is_removed(plant, stocked, monkeypatch, pool):
    monkeypatch.setattr(ranking, "POOL", pool)
    assert found(plant)[0] == "Priming"
    assert "Visitors" not in found(plant)
    assert plant.brief(task=BLEED, max_chars=9_000).procedural[0].source == "Priming"
    assert verify_chain(plant.operator).errors == []
    embeddings.uninstall()
    assert found(plant) == []


@both
def test_exact_words_outweigh_meaning_and_the_newest_of_equal_cases_leads(plant, sentence_model):
    for code in ("E-417", "E-471", "E-174"):
        save(plant, "semantic", code, f"Fault {code}: the drive has tripped.")
    save(plant, "semantic", "Codes", "What each error code means is shown on the display.")
    for number, year in enumerate((2020, 2024, 2022)):
        save(plant, "episodic", f"WO-{number}", "Seal leaking.", date=date(year, 1, 1))
    vectors.make_waiting()
    for code in ("E-417", "E-471", "E-174"):
        assert search(plant, f"fault {code}").semantic[0].source == code
    assert sources(search(plant, "dripping gasket").episodic) == ["WO-1", "WO-2", "WO-0"]


@both
def test_the_end_of_a_long_section_counts(plant, sentence_model):
    save(plant, "procedural", "A", "Sign the form. " * 70 + PROCEDURES["Priming"] * 15)
    save(plant, "procedural", "B", "Sign the form. " * 140)
    vectors.make_waiting()
    assert found(plant, "purge trapped gas from pump") == ["A"]


@both
def test_what_awaits_its_vector_is_found_by_words_until_the_sweep(plant, stocked):
    assert found(plant)[0] == "Priming"
    save(plant, "procedural", "Brakes", "Bleed each caliper.")
    save(plant, "procedural", "Lifting", "Raise the motor with the overhead crane.")
    assert vectors.status().waiting == 2
    assert found(plant)[:2] == ["Brakes", "Priming"]
    assert "Lifting" not in found(plant, "hoist the engine")
    assert sweep.sweep_once().errors == []
    assert found(plant, "hoist the engine")[0] == "Lifting"


@both
def test_scope_and_workspace_hold_however_many_others_are_closer(plant, stocked, monkeypatch):
    monkeypatch.setattr(ranking, "_CLOSEST", 1)
    closer = "Bleeding: let the blood or air out."
    save(Plant("wsp_other"), "procedural", "Theirs", closer)
    save(plant, "procedural", "Fans", closer, context={"equipment_family": "fan"})
    vectors.make_waiting()
    assert found(plant, context=PUMP) == ["Priming"]
    assert found(plant, context={"equipment_family": "fan"}) == ["Fans"]


@both
def test_a_vector_goes_with_the_words_that_it_was_made_from(plant, stocked):
    assert found(plant)[0] == "Priming"
    save(plant, "procedural", "Priming", "See the office.", replacing=stocked["Priming"].pk)
    memory.remove_memory(plant.quality, item_id=stocked["Painting"].pk)
    assert SectionVector.objects.count() == 2
    assert "Priming" not in found(plant)
    assert len(vectors._in_memory[plant.workspace.pk, "procedural"][1]) == 2


@both
def test_no_vector_is_stored_for_words_that_changed_meanwhile(plant, sentence_model, monkeypatch):
    revised, removed, kept = (save(plant, "semantic", name, "Old words.") for name in "ABC")
    lock = vectors.hold_chain

    def after_another_writer(*args, **kwargs):
        save(plant, "semantic", "A", "New words.", replacing=revised.pk)
        memory.remove_memory(plant.quality, item_id=removed.pk)
        return lock(*args, **kwargs)

    monkeypatch.setattr(vectors, "hold_chain", after_another_writer)
    vectors.make_waiting()
    assert list(SectionVector.objects.values_list("section__item", flat=True)) == [kept.pk]
    connection.check_constraints()


def test_another_models_vectors_are_never_compared(plant, stocked, model_folder, tmp_path):
    other = shutil.copytree(model_folder, tmp_path / "other")
    (other / "1_Pooling").mkdir()
    (other / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    assert found(plant)
    digest = embeddings.install(str(other)).digest
    assert (found(plant), vectors.status().waiting) == ([], 4)
    vectors.forget_other_models()
    vectors.make_waiting()
    assert list(SectionVector.objects.values_list("model", flat=True)) == [digest] * 4
    assert found(plant, "greasing")[0] == "Lubrication"


def test_a_damaged_model_leaves_words_until_it_is_installed_again(
    plant, sentence_model, model_folder, home
):
    save(plant, "procedural", "Priming", PROCEDURES["Priming"])
    (home / "embeddings" / sentence_model.digest / "model.onnx").write_bytes(b"cut short")
    vectors.make_waiting()
    assert (found(plant, "vent"), found(plant), vectors.status().works) == (["Priming"], [], False)
    embeddings.install(model_folder)
    vectors.make_waiting()
    assert found(plant) == ["Priming"]


def test_a_folder_with_no_model_is_refused_and_the_last_stays(db, sentence_model, tmp_path):
    with pytest.raises(InvalidInput, match="choose an ONNX model"):
        embeddings.install(str(tmp_path))
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InvalidInput, match="no sentence model that runs"):
        embeddings.install(str(tmp_path))
    assert embeddings.loaded().about == sentence_model


def test_odd_texts_get_vectors_and_an_altered_item_is_not_given(plant, stocked):
    for text in ("---", "泵" * 2_900, "x" * 3_000, "🔧"):
        save(plant, "episodic", "WO", text)
    vectors.make_waiting()
    assert vectors.status().waiting == 0
    sql("UPDATE fragments_memoryitem SET content = 'Run it dry.' WHERE source = 'Priming'")
    assert "Priming" not in found(plant)


def test_the_gate_never_uses_the_model(plant, stocked, monkeypatch):
    ref = plant.in_use()
    monkeypatch.setattr(embeddings, "loaded", pytest.fail)
    assert [one.fragment_id for one in plant.ask().guidance] == [ref]
    assert broker.read_memory(plant.agent, item_id=stocked["Priming"].pk).procedural


def test_the_queue_groups_what_means_the_same(plant, as_, model_folder):
    plant.capture("Slow the pump down when it starts to sound rough.")
    plant.capture("Wipe the sight glass before you read the level.")
    plant.capture("If the pump gets noisy, reduce its speed.")
    queue = "/admin/review/review/"
    assert "read alike" not in as_(plant.quality).get(queue).text
    embeddings.install(model_folder)
    assert "These 2 read alike" in as_(plant.quality).get(queue).text


def test_a_question_on_a_machines_page(plant, stocked, as_):
    assets.save_assets(
        plant.quality,
        assets=[{"equipment_id": "P-101", "equipment_family": PUMP["equipment_family"]}],
    )
    save(plant, "procedural", "Line 9", "Bleed it.", context={"line": "9"})
    accounts = ["Crack the vent to let trapped air out.", "Wipe the gauge before you read it."]
    for words in accounts:
        ref = plant.in_use(words)
        colleagues.let_colleagues_read(plant.worker, fragment_id=ref, words=[words])

    def guidance(**more):
        page = read_machine(plant.colleague, equipment_id="P-101", **more)
        return [one.words for one in page.readable]

    assert (guidance(), guidance(question="airlock")) == (accounts[::-1], accounts)
    client, url = as_(plant.colleague), f"/my/machines/{Asset.objects.get().pk}/"
    matching = sources(client.get(url, {"q": BLEED}).context["matching"])
    assert matching[0] == "Priming"
    assert "Line 9" not in matching  # the register does not say which line the machine is on
    embeddings.uninstall()
    assert sources(client.get(url, {"q": "greasing"}).context["matching"]) == ["Lubrication"]
    for typed in ("<b>bleed", "?", "how"):
        page = client.get(url, {"q": typed})
        assert "No part of a procedure matches" in page.text
        assert "<b>" not in page.text
    assert client.get(url, {"q": "a\x00b"}).status_code == 422


def test_a_link_into_a_procedure_carries_the_warning_that_it_jumps_past(plant, as_):
    assets.save_assets(plant.quality, assets=[{"equipment_id": "P-101"}])
    steps = "".join(f"{n}. Undo the next bolt and put it in the tray.\n" for n in range(1, 90))
    item = save(plant, "procedural", "SOP-9", f"DANGER: Lock out.\n\n{steps}90. Lift the impeller.")
    client = as_(plant.colleague)
    page = client.get(f"/my/machines/{Asset.objects.get().pk}/", {"q": "impeller"}).text
    assert f"/my/procedures/{item.pk}/#part-2" in page
    assert "DANGER: Lock out." in page
    assert 'id="part-2"' in client.get(f"/my/procedures/{item.pk}/").text


@pytest.mark.mainly_on_postgresql
def test_from_install_to_remove(site, model_folder, tmp_path):
    (table := tmp_path / "procedures.csv").write_text(
        "source,content\n" + "".join(f"{name},{text}\n" for name, text in PROCEDURES.items())
    )
    site.run("workspace", "create", "wsp_meaning")
    assert "No model is installed" in site.run("embeddings", "status")
    assert embeddings.DEFAULT in site.run("embeddings", "install")
    site.run("load", "procedures", str(table))
    assert site.json("embeddings", "status")["waiting"] == 4
    with site.serving():
        eventually(lambda: site.sql("SELECT count(*) FROM fragments_sectionvector")[0][0] == 4)
    assert json.loads(site.run("embeddings", "remove", "--json"))["model"] is None
    assert site.sql("SELECT count(*) FROM fragments_sectionvector")[0][0] == 0
    assert not (site.home / "embeddings").exists()
