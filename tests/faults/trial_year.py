"""A year of ordinary days under the default settings, with a faked clock. `make soak` runs it.

Every quarter has the same work, so the last must not store more than the one before, and neither an
answer nor an idle sweep may cost more for all that has gone before. Costs are counted, not timed.
"""

import os
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.contrib import admin
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from audit.chain.verification import verify_chain
from audit.models import Chain
from fragments import assets, memory, terms
from fragments.models import MemoryItem
from fragments.records import upserts
from metis_site.ops.backup.making import back_up
from metis_site.ops.sweep import sweep_once
from metis_site.report.figures import make_report
from retrieval import escalations, stops
from review import erasure, retirement, reviews
from tests import postgres
from tests.plant import tables_holding

pytestmark = pytest.mark.both_databases

WEEKS_A_QUARTER = 13
ROUNDS_A_DAY = 4  # of pushes, answers and a sweep: over the year, more than 0.2.0's index survived
MACHINES = [f"FAN-{number}" for number in range(8)]
MARGIN = 1.25
# They hold only what is recent or waiting.
TRANSIENT = ("metis_site_delivery", "django_session", "audit_suspectrow")


class Year:
    def __init__(self, plant, later, as_):
        self.plant, self.later, self.as_, self.day = plant, later, as_, 0
        self.register()
        memory.save_memory(
            plant.quality, store="procedural", source="SOP-1", content="Lock it out."
        )
        plant.floor({"equipment_family": "boiler"})
        self.evergreen = plant.in_use()

    def register(self):
        about = {"equipment_family": "fan", "description": f"Surveyed on day {self.day}"}
        assets.save_assets(
            self.plant.quality, assets=[{"equipment_id": one, **about} for one in MACHINES]
        )

    def at(self, number):
        return {"equipment_id": MACHINES[number % len(MACHINES)], "risk_class": "low"}

    def pass_a_week(self):
        for weekday in range(7):
            self.day += 1
            for number in range(self.day * ROUNDS_A_DAY, (self.day + 1) * ROUNDS_A_DAY):
                self.work_a_round(number)
                self.later(hours=24 / ROUNDS_A_DAY)
                # Verifying reads the whole chain by design, so once a week has to do here.
                swept = sweep_once(with_slow_work=(weekday, number % ROUNDS_A_DAY) == (6, 0))
                assert (swept.errors, swept.warnings) == ([], []), f"on day {self.day}"
            self.escalate()
            self.review()
        self.do_the_weekly_work(self.day // 7)
        assert Chain.objects.get().faults_found == 0

    def work_a_round(self, number):
        """A work order is opened and the one before is closed, and agents ask."""
        orders = {number: "Bearing noise reported.", number - 1: "Bearing replaced, and closed."}
        cases = [
            {"source": f"WO-{n}", "content": f"{text} Part k{n}z.", "context": self.machine(n)}
            for n, text in orders.items()
        ]
        upserts.upsert_cases(self.plant.quality, cases=cases)
        assert self.plant.served(equipment_id="P-1") == [self.evergreen], f"on day {self.day}"
        found = self.plant.brief(self.at(number), task=f"Fit k{number}z", max_chars=9_000).episodic
        assert found[0].source == f"WO-{number}"

    def machine(self, number):
        return {"equipment_id": self.at(number)["equipment_id"]}

    def escalate(self):
        """Yesterday's has been chased all night. One whisper in two is left to lapse."""
        for waiting in escalations.list_escalations(self.plant.lead, open_only=True):
            self.plant.decide(waiting.task_id, action="proceed")
        boiler = {"equipment_family": "boiler", "equipment_id": f"B-{self.day % 3}"}
        assert self.plant.ask(boiler, risk_class="low").escalation_task_id
        if self.day % 2:
            self.plant.observe(f"Seen on day {self.day}.", worker="human:colleague")

    def review(self):
        """Only the first fragment is renewed. The others expire, and are then retired."""
        for review in reviews.list_reviews(self.plant.quality):
            fragment = self.plant.fragment(review.fragment_id)
            if fragment.ref == self.evergreen:
                self.plant.promote(fragment.ref)
            elif fragment.review_due_at < timezone.now() - timedelta(days=2):
                retirement.retire(self.plant.quality, fragment_id=fragment.ref, reason="drift")

    def do_the_weekly_work(self, week):
        plant = self.plant
        plant.in_use(f"Listen to the belt, in week {week}.", self.machine(week))
        plant.report(self.evergreen, "helped")
        regretted = plant.in_use(f"Ask Quokkaz, in week {week}.", self.machine(week + 1))
        erasure.erase_fragment(plant.worker, fragment_id=regretted)
        slip = memory.save_memory(plant.quality, store="episodic", source="Slip", content="Wombatz")
        memory.remove_memory(plant.quality, item_id=slip.pk)
        terms.save_terms(
            plant.quality, terms=[{"field": "product_family", "term": f"grade {week}"}]
        )
        plant.ask(self.at(week), material_lot=f"lot {week}")
        for stop in stops.list_stops(plant.lead):
            stops.lift_stop(plant.lead, stop_id=stop.stop_id, reason="Mended.")
        stops.place_stop(plant.lead, context={"equipment_family": "press"}, reason=f"Week {week}.")
        self.register()
        assert self.as_(plant.lead).get("/admin/").status_code == 200


def sizes(home):
    """The rows of each table, and the bytes of the database and of the home's other files."""
    with connection.cursor() as cursor:

        def one(statement):
            cursor.execute(statement)
            return cursor.fetchone()[0]

        tables = connection.introspection.table_names()
        found = Counter({table: one(f'SELECT count(*) FROM "{table}"') for table in tables})
        if connection.vendor == "sqlite":
            found["database, kB"] = one("PRAGMA page_count") * one("PRAGMA page_size") // 1_000
        else:
            cursor.execute("VACUUM FULL")  # as the faked clock leaves autovacuum no time
            found["database, kB"] = one("SELECT pg_database_size(current_database())") // 1_000
    files = [file for file in home.rglob("*") if file.is_file()]
    found["home, files"] = len(files)
    found["home, kB"] = sum(file.stat().st_size for file in files) // 1_000
    return found


@contextmanager
def counting(costs, name):
    """Statements, and on SQLite the steps of its virtual machine, which grow with the rows read."""

    def statement(execute, *arguments):
        costs[f"{name}, statements"] += 1
        return execute(*arguments)

    is_sqlite = connection.vendor == "sqlite"
    if is_sqlite:
        connection.connection.set_progress_handler(lambda: costs.update([f"{name}, steps"]), 1)
    with connection.execute_wrapper(statement):
        yield
    if is_sqlite:
        connection.connection.set_progress_handler(None, 0)


def costs_of(plant):
    costs = Counter()
    for name, work in {
        "an answer": lambda: plant.ask(equipment_id="P-1"),
        "an answer at high risk": lambda: plant.ask(equipment_id="B-9", equipment_family="boiler"),
        "an idle sweep": lambda: sweep_once(with_slow_work=False),
    }.items():
        work()  # which fills the caches
        with counting(costs, name):
            work()
    return costs


def test_after_a_year_everything_works_and_nothing_has_outgrown_the_work(
    committing_plant, later, as_, home, tmp_path, monkeypatch
):
    plant, first_day = committing_plant, timezone.localdate()
    year, stored, costs = Year(plant, later, as_), [sizes(home)], []
    for _ in range(4):
        for _ in range(WEEKS_A_QUARTER):
            year.pass_a_week()
        stored.append(sizes(home))
        costs.append(costs_of(plant))
        grown = (stored[-1] - stored[-2]).most_common(6)
        print(f"Day {year.day}: {dict(costs[-1])}. Grown most: {grown}", flush=True)

    assert verify_chain(plant.auditor).errors == []
    assert MemoryItem.objects.filter(store="episodic").count() == year.day * ROUNDS_A_DAY + 1
    assert plant.brief(year.at(5), task="Fit k5z", max_chars=9_000).episodic[0].source == "WO-5"
    assert tables_holding("Quokkaz") | tables_holding("Wombatz") | tables_holding("ombatz") == set()
    make_report(plant.auditor, first_day=first_day, last_day=timezone.localdate())
    for model in admin.site._registry:
        page = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        statuses = {
            as_(one).get(page).status_code for one in (plant.quality, plant.admin, plant.lead)
        }
        assert min(statuses) < 400, page
    monkeypatch.setenv("PATH", str(postgres.programs() or ""), prepend=os.pathsep)
    assert back_up(tmp_path / "backup").faults == []

    # Fragments first expire in the third quarter, so that is the first with every kind of work.
    third, fourth = stored[3] - stored[2], stored[4] - stored[3]
    assert {name: n for name, n in fourth.items() if n > third[name] * MARGIN + 10} == {}
    assert [name for name in TRANSIENT if stored[4][name] > stored[3][name] + 10] == []
    assert {name: n for name, n in costs[3].items() if n > costs[2][name] * 1.1} == {}
