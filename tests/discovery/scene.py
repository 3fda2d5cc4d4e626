"""Shorthand for tests of patterns and questions."""

from fragments.discovery import crew, patterns, questions
from fragments.discovery.logs import Finding, Findings
from metis_site.demo.from_a_log import LOG

WORN = {
    "environmental_conditions": {
        "torque": {"above": 50, "unit": "Nm"},
        "tool_wear": {"above": 150, "unit": "min"},
    }
}
LATHE = {"equipment_family": "lathe"}
JOBS = LOG.with_name("log.csv")
WORDS = "The chips turn blue, so I take the feed down."


def pattern(plant, conditions=WORN, action="eased off", place=LATHE, procedure="", taken=150):
    """Kept as if a log had shown it."""
    counts = {"rows": 212, "taken": taken, "held_out_rows": 70, "held_out_taken": 49}
    counts |= {"log_rows": 10_000, "log_taken": 300}
    bars = [{"label": action, "rows": 212, "rate": 0.7, "inside": True}]
    chart = [{"field": action, "unit": "", "bars": bars}]
    findings = Findings(
        action=action,
        rows=10_000,
        taken=300,
        place=place,
        time_column="",
        patterns=[Finding(conditions=conditions, chart=chart, **counts)],
        ended=0,
        is_too_rare=False,
        left_out=[],
    )
    return patterns.keep(plant.sensor, findings, procedure)[0].ref


def ask(plant, text="What tells you to ease off?", context=LATHE, **more):
    return questions.ask_question(plant.quality, text=text, context=context, **more).question_id


def choose_lathes(*workers):
    for worker in workers:
        crew.choose_places(worker, equipment_family=["lathe"])


def waiting(worker):
    return [question.question_id for question in crew.list_my_questions(worker)]


def answer(worker, ref, account=WORDS, **more):
    replied = crew.answer_question(
        worker, question_id=ref, account=account, consent="granted", **more
    )
    return replied.fragment_id
