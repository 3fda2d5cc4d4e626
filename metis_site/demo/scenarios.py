"""The demo's material. None of it describes a real plant or person."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Scenario:
    name: str
    short: str
    procedure: tuple[str, str]
    facts: tuple[tuple[str, str], ...]
    cases: tuple[tuple[str, str], ...]
    subject: dict[str, str]  # what the facts and cases are about
    work_as_imagined: str
    account: str
    title: str
    conditions: dict[str, Any]
    constraint: str
    human_check: str
    situation: dict[str, Any]
    elsewhere: tuple[str, dict[str, str]]  # in words, and how the situation differs
    more_practices: tuple[str, str]  # for the queues: one observed, and one offered


PUMP = Scenario(
    name="Pump vibration",
    short="pump",
    procedure=(
        "SOP-17 Running centrifugal pumps",
        "Hold the set flow. Reduce load when the vibration alarm sounds at 7.1 mm/s, and call "
        "maintenance.",
    ),
    facts=(
        ("Asset register", "PUMP-A is a 55 kW centrifugal pump on the cooling loop of line 3."),
        ("Maintenance plan", "Centrifugal pump bearings are greased every 2,000 running hours."),
    ),
    cases=(
        ("Work order 4411", "A drive-end bearing failed at high load, 40 minutes after the alarm."),
        ("Work order 4630", "Load was eased before any alarm; inspection found early cavitation."),
    ),
    subject={"equipment_family": "centrifugal_pump"},
    work_as_imagined="Reduce load only when the vibration alarm sounds.",
    account="When a low-frequency vibration comes with a dull sound at high load, I ease the pump "
    "off early. I don't wait for the alarm.",
    title="An early cue on centrifugal pumps at high load",
    conditions={"equipment_family": "centrifugal_pump", "operating_mode": "high_load"},
    constraint="Suggest easing off; never change the pump's settings yourself.",
    human_check="The operator confirms the sound at the pump.",
    situation={
        "site": "plant_a",
        "line": "line_3",
        "equipment_family": "centrifugal_pump",
        "equipment_id": "PUMP-A",
        "operating_mode": "high_load",
        "risk_class": "moderate",
    },
    elsewhere=("another pump", {"equipment_family": "gear_pump", "equipment_id": "PUMP-G"}),
    more_practices=(
        "I touch the bearing housing with the back of my hand on each round, to feel for heat.",
        "After a cold start I wait about two minutes before opening the discharge valve fully.",
    ),
)

BATCH = Scenario(
    name="Resin batch inspection",
    short="batch",
    procedure=(
        "SOP-42 Releasing resin batches",
        "Send a sample to the lab. Keep filling until its result arrives, and hold the batch if it "
        "is out of specification.",
    ),
    facts=(
        ("Product sheet", "Clear casting resin should be water-white, at 600 to 800 mPa·s."),
        ("Lab schedule", "A resin sample takes about four hours to come back."),
    ),
    cases=(
        ("Deviation 208", "A hazy batch was filled, then failed on moisture and was scrapped."),
    ),
    subject={"product_family": "resin"},
    work_as_imagined="Keep filling until the lab reports on the sample.",
    account="If the resin looks off against the light, with a faint haze and a flat sheen, I hold "
    "the batch and ask for a rush test before the lab has confirmed anything.",
    title="A visual cue on resin batches before release",
    conditions={
        "product_family": "resin",
        "trigger_context": "visual_inspection",
        "exclusion_conditions": [{"operating_mode": "pigmented_run"}],
    },
    constraint="It may justify a hold; it never replaces the lab's result.",
    human_check="A quality technician looks at the sample.",
    situation={
        "site": "plant_a",
        "product_family": "resin",
        "material_lot": "LOT-2291",
        "operating_mode": "clear_run",
        "trigger_context": "visual_inspection",
        "risk_class": "moderate",
    },
    elsewhere=("another product", {"product_family": "solvent"}),
    more_practices=(
        "On humid days the filler clumps, so I sieve it before it goes in.",
        "I run the first five litres to waste before taking the sample.",
    ),
)

HANDOVER = Scenario(
    name="Shift handover",
    short="handover",
    procedure=(
        "SOP-03 Shift handover",
        "The outgoing lead fills in the handover form. The incoming lead signs it and takes over.",
    ),
    facts=(
        ("Shift plan", "Packing shifts overlap by fifteen minutes, at 06:00, 14:00 and 22:00."),
    ),
    cases=(
        ("Incident 77", "A bypassed sensor was not on the form; the next shift lost two hours."),
    ),
    subject={"area": "packing"},
    work_as_imagined="A filled-in and signed form completes the handover.",
    account="When the form is filled in but the handover still feels incomplete, I walk the line "
    "with the outgoing lead and ask what they would keep an eye on.",
    title="A cue at shift handover in packing",
    conditions={"area": "packing", "trigger_context": "shift_handover"},
    constraint="Use it to prompt a conversation, never to assess the outgoing shift.",
    human_check="Both leads agree that nothing is left open.",
    situation={
        "site": "plant_a",
        "area": "packing",
        "shift_pattern": "night",
        "trigger_context": "shift_handover",
        "risk_class": "low",
    },
    elsewhere=("another area", {"area": "warehouse"}),
    more_practices=(
        "I ask the outgoing crew which machine they trust least today.",
        "At start-up I check the labeller first, since it tends to drift overnight.",
    ),
)

SCENARIOS = {
    "manufacturing-pump-vibration": PUMP,
    "batch-quality-visual-inspection": BATCH,
    "shift-handover-gap": HANDOVER,
}
