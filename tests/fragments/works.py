"""A made-up works with a register, a vocabulary and fragments in use."""

from audit.chain.recording import recording
from fragments import events, terms
from fragments.conditions.vocabulary import normalise
from fragments.models import Asset
from tests.plant import Plant

# id, family, line, description
ASSETS = [
    ("P-101", "centrifugal_pump", "line_3", "Cooling water pump"),
    ("P-102", "centrifugal_pump", "line_3", "Effluent transfer pump"),
    ("P-2", "gear_pump", "line_1", "Lube oil pump"),
    ("P-206", "centrifugal_pump", "line_1", "Boiler feed pump 1"),
    ("P-207", "centrifugal_pump", "line_1", "Boiler feed pump 2"),
    ("P-310A", "gear_pump", "line_2", "Glue pump A"),
    ("P-310B", "gear_pump", "line_2", "Glue pump B"),
    ("PR-101", "press", "line_2", "Forming press"),
    ("FAN-1", "axial_fan", "line_1", "Roof extract fan"),
    ("FAN-12", "axial_fan", "line_2", "Dryer exhaust fan"),
    ("FAN-120", "axial_fan", "line_3", "Kiln draught fan"),
    ("10-CV-044", "conveyor", "line_2", "Infeed conveyor"),
    ("AT-10", "analyser", "line_1", "Oxygen analyser"),
    ("PUMP-A", "centrifugal_pump", "line_1", ""),
    ("EX-D", "excavator", "", ""),
    ("EX-A", "excavator", "", ""),
]
TERMS = [
    {"field": "equipment_family", "term": "centrifugal_pump", "parents": ["pump"]},
    {"field": "equipment_family", "term": "gear_pump", "parents": ["pump"]},
    {"field": "equipment_family", "term": "excavator", "aliases": ["digger"]},
    {"field": "equipment_id", "term": "PR-101", "aliases": ["Big Bertha"]},
    {"field": "trigger_context", "term": "bearing_noise", "aliases": ["sounds rough"]},
    {"field": "trigger_context", "term": "blade_stall"},
    {"field": "trigger_context", "term": "seal_leak", "parents": ["leak"]},
    {"field": "operating_mode", "term": "high_load", "aliases": ["flat out"]},
    {"field": "operating_mode", "term": "low_load"},
]
CONDITIONS = [
    {"trigger_context": ["leak", "smoke", "crack", "no_start", "overheating"], "role": "fitter"},
    {
        "operating_mode": ["idle", "digging", "stopped"],
        "exclusion_conditions": [{"operating_mode": "startup"}],
    },
    {
        "equipment_id": "K-7",
        "shift_pattern": "night",
        "risk_class": "low",
        "environmental_conditions": {
            "oil_temp": {"min": 70, "unit": "degC"},
            "ambient": {"max": 5, "unit": "degC"},
            "vibration": {"min": 7, "unit": "mm/s"},
            "suction_pressure": {"max": 2, "unit": "bar"},
            "colour": "dark",
        },
    },
]


def register(plant, rows):
    with recording(plant.quality) as record:
        for equipment_id, family, line, description in rows:
            Asset.objects.create(
                workspace=plant.workspace,
                equipment_id=equipment_id,
                key=normalise(equipment_id),
                equipment_family=family,
                line=line,
                description=description,
            )
        record.event(events.ASSET_SAVED)


def build():
    plant = Plant()
    terms.save_terms(plant.quality, terms=TERMS)
    register(plant, ASSETS)
    for number, conditions in enumerate(CONDITIONS):
        plant.in_use(f"Zzguidance number {number}.", conditions)
    return plant
