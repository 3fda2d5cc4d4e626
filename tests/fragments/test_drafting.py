"""Model help, against a stand-in server that speaks the protocol and fails in the usual ways."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from audit.chain.verification import verify_chain
from fragments import library, model_help
from fragments.models import Draft
from metis_site.ops import background
from review import contests, erasure
from tests.metis_site.servers import http_receiver
from tests.plant import tables_holding
from tests.site import PUMP_DEMO, eventually, free_port

WORDS = "On night shift I ease off when the zzpump sounds dull."
GOOD = {
    "summary": "Eases the zzpump <b>early</b>.",
    "category": "K4_equipment_specific",
    "conditions": {"shift_pattern": "night", "site": "plant_z", "risk_class": "dull", "line": 3},
}


def completion(content, finish_reason="stop"):
    choice = {"message": {"content": content}, "finish_reason": finish_reason}
    return json.dumps({"choices": [choice]}).encode()


@pytest.fixture
def model(settings):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.asked.append(
                (self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            )
            server.may_answer.wait(60)
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.body = [], 200, completion(json.dumps(GOOD))
        server.may_answer, server.handle_error = threading.Event(), lambda *_: None
        server.may_answer.set()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        settings.METIS_MODEL_URL, settings.METIS_MODEL = server.url, "stand-in"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.may_answer.set()
        server.shutdown()


def review_page(plant, as_, ref):
    review = plant.fragment(ref).reviews.last()
    return as_(plant.quality).get(f"/admin/review/review/{review.pk}/change/").text


def test_a_draft_is_validated_labelled_recorded_and_changes_nothing(plant, as_, model):
    plant.observe("Never agreed to.")
    ref = plant.capture(WORDS)
    before = library.show_fragment(plant.quality, fragment_id=ref)
    assert (model_help.draft_waiting(), model_help.draft_waiting()) == (1, 0)
    ((path, request),) = model.asked
    assert (path, WORDS in request["messages"][1]["content"]) == ("/v1/chat/completions", True)
    assert Draft.objects.get().conditions == {"shift_pattern": "night"}

    before.provenance.model_help = ["stand-in"]
    assert library.show_fragment(plant.quality, fragment_id=ref) == before
    page = review_page(plant, as_, ref)
    assert all(s in page for s in ("A model's draft", "Written by stand-in", "&lt;b&gt;early"))
    assert plant.entries("fragment.drafted")[0].facts["model"] == "stand-in"
    erasure.erase_fragment(plant.worker, fragment_id=ref)
    assert (tables_holding("zzpump"), verify_chain(plant.auditor).errors) == (set(), [])


def test_words_for_a_model_on_this_host_never_go_through_a_proxy(plant, model, monkeypatch):
    plant.capture(WORDS)
    with http_receiver() as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin)
        monkeypatch.setenv("no_proxy", "")
        assert (model_help.draft_waiting(), proxy.calls) == (1, [])


def test_with_no_model_there_is_no_draft(plant, as_):
    ref = plant.capture()
    assert (model_help.draft_waiting(), "draft" in review_page(plant, as_, ref)) == (0, False)


@pytest.mark.parametrize("around", ["Sure!\n```json\n%s\n```", '<think>{"a": 1}?</think>%s'])
def test_an_object_is_found_among_prose_and_thoughts(plant, model, around):
    plant.capture(WORDS)
    model.body = completion(around % json.dumps(GOOD))
    assert (model_help.draft_waiting(), Draft.objects.get().summary) == (1, GOOD["summary"])


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (completion(None, "length"), "used up its tokens"),
        (completion(f"<think>Perhaps {json.dumps(GOOD)}, or", "length"), "used up its tokens"),
        (completion('{"summary": "zzpump cut sho', "length"), "used up its tokens"),
        (completion(""), "was empty"),
        (completion("I cannot help with the zzpump."), "no JSON object"),
        (completion('{"summary": "a\\u0000", "category": "K99", "conditions": ["x"]}'), "checks"),
        (completion(json.dumps({"summary": "x" * 601, "state": "controlled"})), "checks"),
    ],
    ids=range(7),
)
def test_an_answer_with_nothing_usable_is_a_failure_that_says_why(
    plant, as_, model, caplog, body, why
):
    ref, model.body = plant.capture(WORDS), body
    assert (model_help.draft_waiting(), Draft.objects.count(), len(model.asked)) == (0, 0, 1)
    assert plant.entries("fragment.drafted") == []
    assert why in review_page(plant, as_, ref)
    assert (why in caplog.text, "zzpump" in caplog.text) == (True, False)


@pytest.mark.parametrize("then", [200, 400])
def test_a_model_is_asked_three_times_with_more_tokens_and_another_afresh(
    plant, as_, model, settings, later, then
):
    ref, sound, model.body = plant.capture(WORDS), model.body, completion("", "length")
    for _ in range(5):
        model_help.draft_waiting(), model_help.draft_waiting()
        model.status = then
        later(minutes=11)
    assert [request["max_tokens"] for _, request in model.asked] == [400, 2_000, 6_000]
    assert "will not be asked again" in review_page(plant, as_, ref)
    model.status, model.body, settings.METIS_MODEL = 200, sound, "another"
    assert model_help.draft_waiting() == 1
    assert "nothing usable" not in review_page(plant, as_, ref)


def test_an_empty_draft_from_the_first_release_is_asked_for_again(plant, model, monkeypatch):
    plant.capture(WORDS)
    with monkeypatch.context() as then:
        then.setattr(model_help, "suggest", lambda *_: model_help.Suggestion("", "", {}))
        then.setattr(model_help, "IN_ONE_RUN", 1)
        model_help.draft_waiting()
    assert Draft.objects.get().summary == ""
    assert (model_help.draft_waiting(), Draft.objects.get().summary) == (1, GOOD["summary"])
    assert verify_chain(plant.auditor).errors == []


@pytest.mark.parametrize(
    "fault", ["down", "slow", 500, 307, b"<html>", b'{"choices": []}', b" " * 200_000], ids=range(7)
)
def test_a_broken_model_drafts_nothing_and_is_asked_again(plant, model, settings, caplog, fault):
    plant.capture(WORDS)
    sound, settings.METIS_MODEL_SECONDS = model.body, 1
    if fault == "down":
        settings.METIS_MODEL_URL = f"http://127.0.0.1:{free_port()}/v1"
    elif fault == "slow":
        model.may_answer.clear()
    else:
        setattr(model, "status" if isinstance(fault, int) else "body", fault)
    assert (
        model_help.draft_waiting(),
        "asked again" in caplog.text,
        "zzpump" in caplog.text,
    ) == (
        0,
        True,
        False,
    )

    model.may_answer.set()
    model.status, model.body, settings.METIS_MODEL_URL = 200, sound, model.url
    settings.METIS_MODEL_SECONDS = 60
    assert model_help.draft_waiting() == 1


@pytest.mark.parametrize("withdraws", [True, False])
def test_words_withdrawn_while_the_model_thinks_are_not_kept(committing_plant, model, withdraws):
    ref = committing_plant.capture(WORDS)
    model.may_answer.clear()
    background.DRAFTING.start()
    eventually(lambda: model.asked)
    if withdraws:
        contests.withdraw(committing_plant.worker, fragment_id=ref)
    model.may_answer.set()
    background.DRAFTING.wait()
    assert Draft.objects.exists() != withdraws


def test_a_correction_erases_the_draft_of_the_words_that_it_replaces(plant, model):
    ref = plant.capture(WORDS)
    model_help.draft_waiting()
    plant.vote(plant.quality, ref, "re_elicit")
    plant.answer(plant.waiting()[0], "correct", corrected_text="Ease off early.")
    assert tables_holding("zzpump") == set()


def test_a_server_goes_on_sweeping_and_serving_while_the_model_thinks(site, model):
    model.may_answer.clear()
    site.env |= {
        "METIS_MODEL_URL": model.url,
        "METIS_MODEL": "stand-in",
        "METIS_SWEEP_SECONDS": "1",
    }
    with site.serving("demo", PUMP_DEMO, "--serve"):
        eventually(lambda: model.asked)
        assert site.retrieve({"risk_class": "high"})["escalation_task_id"]
        assert site.json("sweep")["errors"] == []
        assert len(model.asked) == 1
        model.may_answer.set()
        eventually(lambda: site.json("fragment", "show", "TF-00002")["provenance"]["model_help"])
