import json
import re
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from statistics import median
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from audit.chain import attesting, verification
from audit.chain.recording import recording
from audit.people import policy
from audit.refusals import Unavailable
from fragments import assets, endogenous, terms
from fragments import events as fragment_events
from fragments.models import Asset
from metis_site.insight import counting
from metis_site.insight.models import Tally
from metis_site.ops.sweep import sweep_once
from metis_site.report import figures, page
from review import contests, expiry, retirement, reviews
from tests.plant import ACCOUNT, AT_THE_PUMP, PUMP, Plant, drop_triggers, sql
from tests.terminal import metis  # noqa: F401 - a fixture

START = datetime(2026, 3, 1, 9, tzinfo=UTC)
END = START + timedelta(days=6)
MIXER, PRESS = {"equipment_family": "mixer"}, {"equipment_family": "press"}
WORDS = "zzwords"


def a_week():
    """Something of everything, on several days and on both sides of midnight."""
    with time_machine.travel(START, tick=False) as clock:
        plant = Plant()
        policy.set_policy(plant.admin, whisper_budget=100)
        said = {"title": WORDS, "use_constraints": [WORDS]}
        pump = plant.in_use(f"Ease off. {WORDS}", **said)
        plant.in_use(WORDS, {"equipment_family": "kiln"}, review_date=date(2026, 3, 4))
        old, drifted, taken_back = (plant.in_use(WORDS, {"line": n}) for n in "abc")
        plant.report(pump, "helped", note=WORDS), plant.ask(MIXER, risk_class="low")
        slow = plant.ask(risk_class="high", equipment_id="P-1")
        clock.shift(timedelta(days=1, hours=14, minutes=59))  # 23:59 on the 2nd
        plant.report(pump, "helped", equipment_id="P-2")  # since work on P-1 waits
        plant.brief(), plant.ask(PRESS, risk_class="low")
        plant.decide(slow, "does_not_apply", WORDS)
        quick = plant.ask(operating_mode="idle")
        clock.shift(timedelta(minutes=2))
        plant.decide(quick, "does_not_apply")
        plant.report(pump, "no_effect", equipment_id="P-2"), plant.ask(MIXER, risk_class="low")
        plant.in_use(WORDS, MIXER), plant.ask(MIXER, risk_class="low")
        plant.in_use(f"{WORDS} anew", {"line": "a"}, supersedes=old)
        plant.vote(plant.quality, plant.capture(WORDS), "rejected")
        endogenous.propose_fragment(
            plant.agent, proposal_id="P", account=WORDS, context=PRESS, supporting_cases=["1"]
        )
        clock.shift(timedelta(days=2))
        expiry.catch_up(plant.workspace)
        reviews.open_review(plant.safety, fragment_id=pump, reason=WORDS)
        plant.vote(plant.quality, pump, account=f"Ease off sooner. {WORDS}")
        plant.vote(plant.process, pump)
        plant.answer(plant.waiting()[0])  # the worker confirms a second time
        retirement.retire(plant.quality, fragment_id=drifted, reason="drift", note=WORDS)
        contests.withdraw(plant.worker, fragment_id=taken_back)
        plant.report(pump, "harmed", note=WORDS), plant.ask(PRESS, risk_class="critical")
    return plant


@pytest.fixture(scope="module")
def built(snapshot):
    return snapshot(a_week)


@pytest.fixture
def week(db, built):
    with time_machine.travel(END, tick=False):
        yield built.restore()


def report_of(plant, first="2026-03-01", last="2026-03-07"):
    return figures.make_report(plant.auditor, first_day=first, last_day=last)


def counted_from_the_chain(plant, first, last, zone):
    """From the entries' hashed text alone, sharing no code with the report."""
    count, waits, opened, seen, gaps = Counter(), [], {}, set(), set()
    for entry in plant.entries():
        params = json.loads(entry.text)["params"]
        at, kind, facts = (
            datetime.fromisoformat(params["ts"]),
            params.get("kind"),
            params.get("input"),
        )
        day = str(at.astimezone(ZoneInfo(zone)).date())
        if not (kind and facts) or day > last:
            continue
        inside, subject = day >= first, facts.get("subject")
        count[kind] += inside
        count[kind, "first"] += inside and (kind, subject) not in seen
        count[kind, facts.get("outcome")] += inside
        if kind == "escalation.opened":
            opened[subject] = at
        if kind == "escalation.decided" and inside and (kind, subject) not in seen:
            waits.append((at - opened[subject]).total_seconds())
        if kind.startswith("retrieval."):
            place = tuple(facts["context"].get(n) for n in ("equipment_family", "operating_mode"))
            fits = facts["served"] or "risk_class_requires_human_escalation" in facts["withheld"]
            count["gap closed" if fits else "gap opened"] += inside and bool(fits) == (
                place in gaps
            )
            (gaps.discard if fits else gaps.add)(place)
        seen.add((kind, subject))
    effects = ("helped", "harmed", "no_effect", "not_used", "while_held")
    return {
        "captured": count["fragment.confirmed", "first"] + count["fragment.proposed"],
        "promoted": count["fragment.promoted", "first"],
        "renewed": count["fragment.promoted"] - count["fragment.promoted", "first"],
        "rejected": count["fragment.set_aside", "rejected"],
        **{n: count[f"fragment.{n}"] for n in ("retired", "superseded", "withdrawn", "expired")},
        "retrievals": count["retrieval.answered"] + count["retrieval.task_context"],
        "outcomes": {effect: count["outcome.reported", effect] for effect in effects},
        "gaps": {
            "opened": count["gap opened"],
            "closed": count["gap closed"],
            "open_at_the_end": len(gaps),
        },
        "escalations": [count["escalation.opened"], len(waits), median(waits) if waits else None],
    }


def as_counted(report, names):
    found = report.as_json()
    waits = found["escalations"]
    found["escalations"] = [waits[n] for n in ("opened", "decided", "median_seconds_to_decide")]
    return {name: found[name] for name in names}


@pytest.mark.both_databases
def test_the_figures_equal_those_counted_from_the_chain(week, settings, monkeypatch):
    monkeypatch.setattr(counting, "BATCH", 23)  # so that "first" and gaps cross batches
    periods = [("01", "07"), ("01", "01"), ("02", "02"), ("03", "04"), ("05", "31"), ("20", "21")]
    for zone in ("UTC", "Asia/Kolkata"):  # the second finds the days counted in the first
        settings.TIME_ZONE = zone
        for first, last in ((f"2026-03-{a}", f"2026-03-{b}") for a, b in periods):
            expected = counted_from_the_chain(week, first, last, zone)
            assert as_counted(report_of(week, first, last), expected) == expected, (zone, first)
    whole = counted_from_the_chain(week, "2026-03-01", "2026-03-07", "UTC")
    assert all([*whole.values(), *whole["gaps"].values(), *whole["escalations"]])


def test_counts_are_kept_by_the_sweep_and_can_be_made_afresh(week):
    counting.catch_up(week.workspace)
    before = report_of(week).retrievals
    week.ask()
    kept = report_of(week)
    assert kept.retrievals == before + 1
    Tally.objects.all().delete()
    assert report_of(week) == kept


def test_the_sweep_counts_the_chain(committing_plant):
    committing_plant.ask()
    assert not sweep_once().errors
    assert Tally.objects.get().length == len(committing_plant.entries())


def test_a_batch_that_another_process_has_counted_is_not_counted_again(week):
    before = report_of(week)
    counting._count_batch(Tally(week.workspace.pk, length=5, time_zone="UTC"), len(week.entries()))
    assert report_of(week) == before


def test_no_report_is_given_from_half_counted_entries(week, monkeypatch):
    monkeypatch.setattr(figures, "SECONDS_OF_COUNTING", -1)
    with pytest.raises(Unavailable, match="still to be counted"):
        report_of(week)


def test_what_is_due_and_what_helped_are_listed_by_id(week):
    week.in_use("Soon.", {"line": "d"}, review_date=date(2026, 3, 20))
    week.in_use("Later.", {"line": "e"}, review_date=date(2026, 5, 20))
    report = report_of(week)
    due = report.due_for_review
    assert (due.overdue, due.within_30_days, due.within_90_days) == (1, 1, 1)
    assert [one.fragment_id for one in due.soonest] == ["TF-00002", "TF-00010", "TF-00011"]
    assert [(h.fragment_id, h.helped, h.harmed) for h in report.most_helpful] == [
        ("TF-00001", 2, 1)
    ]


def test_an_asset_is_covered_only_by_know_how_that_could_be_served_there(plant):
    policy.set_policy(plant.admin, whisper_budget=100)
    kinds = [{"term": "screw_pump", "parents": ["pump"]}, {"term": "gas_kiln", "parents": ["kiln"]}]
    terms.save_terms(plant.quality, terms=[*kinds, {"term": "M-1", "aliases": ["Old Mixer"]}])
    families = {"P-1": "screw_pump", "P-2": "pump", "P-3": "pump", "M-1": "mixer", "M-2": "mixer"}
    families |= {"K-1": "gas_kiln", "X-1": "press", "X-2": "press"}
    rows = [
        {"equipment_id": name, "equipment_family": family, "line": "b" if name == "P-3" else "a"}
        for name, family in families.items()
    ]
    assets.save_assets(plant.quality, assets=rows)
    with recording(plant.quality) as record:
        for asset in Asset.objects.exclude(equipment_id="X-2"):
            asset.criticality = "high" if asset.equipment_id == "M-2" else "critical"
            asset.save()
        record.event(fragment_events.ASSET_SAVED)
    not_on_p2 = {"exclusion_conditions": [{"equipment_id": "P-2"}, {"shift_pattern": "night"}]}
    plant.in_use(ACCOUNT, {"equipment_family": "pump", "line": "a", "site": "north", **not_on_p2})
    plant.in_use(ACCOUNT, {"equipment_id": "old mixer", "operating_mode": "startup"})
    plant.in_use(ACCOUNT, {"line": "a"})  # about no machine in particular
    plant.promote(plant.capture(ACCOUNT, {"equipment_family": "kiln"}), "promoted_to_controlled")
    plant.capture(ACCOUNT, PRESS)
    found = report_of(plant).as_json()["coverage"]
    assert found["critical"] == {
        "assets": 6,
        "covered": 2,
        "by_name": 1,
        "by_family_only": 1,
        "uncovered": ["K-1", "P-2", "P-3", "X-1"],
    }
    assert (found["high"]["assets"], found["high"]["uncovered"]) == (1, ["M-2"])


def test_the_file_stands_alone_and_holds_no_words_and_no_worker(week, metis, tmp_path):  # noqa: F811
    period = ["report", "--from", "2026-03-01", "--to", "2026-03-07"]
    length = len(week.entries())
    ran = metis(*period, "--out", "page.html", "--json")
    found, html = json.loads(ran.out), (tmp_path / "page.html").read_text()
    assert (ran.status, found["retrievals"], found["outcomes"]["helped"]) == (0, 12, 2)
    assert metis(*period).out == html
    assert metis(*period, "--out", "all.json").status == 0
    assert json.loads((tmp_path / "all.json").read_text()) == found
    assert not re.findall(f"{WORDS}|human:|pseudonym", html + ran.out)
    assert not re.findall(r"<script|<link|src=|href=|url\(|@import", html)
    assert html.count("<svg") > 10
    assert len(week.entries()) == length


def test_a_headline_of_one_is_in_the_singular(week):
    def headlines(first, last):
        return set(re.findall("<dt>(.*?)</dt>", page.as_file(report_of(week, first, last))))

    plural = {"fragments captured", "retrievals", "reports of help, and 1 of harm"}
    assert plural <= headlines("2026-03-01", "2026-03-07")
    with time_machine.travel(END + timedelta(days=1), tick=False):
        week.report(week.in_use(ACCOUNT, {**PUMP, "line": "x"}), "helped", line="x")
        singular = {"fragment captured", "retrieval", "report of help, and 0 of harm"}
        assert singular <= headlines("2026-03-08", "2026-03-08")


def test_every_figure_says_how_it_is_counted_on_the_page(week):
    report = report_of(week)
    html = page.as_file(report)
    about_the_report = {"workspace", "name", "from", "to", "time_zone", "made_at", "methods"}
    figures_ = {
        re.sub("_(from|by_.*)", "", name) for name in report.as_json().keys() - about_the_report
    }
    assert figures_ == set(report.methods)
    assert [name for name, said in report.methods.items() if said[:30] not in html] == []


@pytest.mark.parametrize(
    ("first", "last", "bars"),
    [("03-01", "03-07", 7), ("01-01", "03-31", 10), ("1900-01-01", "9000-01-01", 7)],
)
def test_the_chart_has_a_bar_for_each_step_of_the_time_that_has_passed(week, first, last, bars):
    report = report_of(week, *(day if len(day) > 5 else f"2026-{day}" for day in (first, last)))
    chart = page.context(report)["retrievals"]
    assert (len(chart.bars), sum(bar.total for bar in chart.bars)) == (bars, report.retrievals)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--from 01/02/2026 --to 2026-03-01", "--from is '01/02/2026'; write a date such as"),
        ("--from 2026-01-01 --to 2026-02-30", "--to is '2026-02-30'"),
        ("--from 2026-01-01 --to 9999-12-31", "give one from 1900 to 9000"),
        ("--from 2026-03-02 --to 2026-03-01", "swap the dates"),
        ("--from 2026-03-01", "required: --to"),
        ("--from 2026-03-01 --to 2026-03-01 --out no/such.html", "cannot be written"),
    ],
)
def test_bad_input_is_refused_with_its_cause(plant, metis, words, said):  # noqa: F811
    ran = metis("report", *words.split())
    assert (ran.status, ran.out) == (1, "")
    assert said in ran.err


def test_a_broken_chain_is_said_at_the_top_and_an_unreadable_entry_is_no_crash(week):
    assert report_of(week).chain.verified
    Tally.objects.all().delete()
    drop_triggers()
    sql("UPDATE audit_entry SET text = '{' WHERE id = %s", week.entries("outcome.reported")[0].pk)
    report = report_of(week)
    assert not report.chain.verified
    assert "are not counted: 1." in report.chain.errors[-1]
    assert "does not verify" in page.as_file(report).partition("</header>")[0]


def test_a_long_chain_is_checked_from_its_last_checkpoint_and_the_page_says_so(week, monkeypatch):
    assert "All of its" in page.as_file(report_of(week))
    monkeypatch.setattr(verification, "FULL_WALK_LIMIT", 10)
    signed = attesting.make_checkpoint(week.auditor).length
    week.ask()
    report = report_of(week)
    assert (report.chain.verified, report.chain.checked_from) == (True, signed)
    assert f"The first {signed} were checked when they were signed" in page.as_file(report)


def test_the_console_shows_the_same_page_in_a_fixed_number_of_queries(week, as_):
    client, url = as_(week.lead), reverse("admin:report")
    period = {"first_day": "2026-03-01", "last_day": "2026-03-07"}

    def queries():
        client.get(url, period)  # counts what is new
        with CaptureQueriesContext(connection) as made:
            client.get(url, period)
        return len(made)

    few = queries()
    for line in "xyz":
        ref = week.in_use(ACCOUNT, {**PUMP, "line": line}, review_date=date(2026, 3, 20))
        week.report(ref, "helped", line=line)
        week.decide(week.ask(AT_THE_PUMP, line=line, risk_class="high"), "does_not_apply")
    assert queries() == few
    download = client.get(url, period | {"download": "yes"})
    assert download.text == page.as_file(report_of(week))
    assert "2026-03-01-to-2026-03-07.html" in download["Content-Disposition"]
    assert "from 1 March 2026 to 7 March 2026" in client.get(url, period).text
    assert "swap the dates" in client.get(url, period | {"last_day": "2026-01-01"}).text


def test_an_escalation_that_a_ruling_answered_and_a_lead_then_decided_counts_once(plant):
    policy.set_policy(plant.admin, near_misses="hold")
    plant.in_use()
    first, second, _ = (plant.ask(operating_mode="idle", equipment_id=one) for one in "ABC")
    plant.decide(first, "does_not_apply")
    plant.decide(second, "applies")
    counted = figures.make_report(
        plant.auditor, first_day=START.date(), last_day=date(2999, 1, 1)
    ).escalations
    assert (counted.opened, counted.decided, counted.answered_by_rulings) == (3, 2, 1)
