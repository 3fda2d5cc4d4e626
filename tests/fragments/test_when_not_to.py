"""What a worker's "when not to" is proposed as."""

import pytest

from fragments import assets, terms
from fragments.conditions.sentences import sentences
from fragments.interviewing.exclusions import with_exclusions
from fragments.models import Interview
from tests.plant import PUMP

STARTUP = "operating mode is startup"


def never_when(plant, said, context=PUMP):
    conditions = with_exclusions(Interview(workspace=plant.workspace, context=context), said)
    assert context.items() <= conditions.items()
    found = [one for one in sentences(conditions) if one.startswith("Never")]
    return [one.removeprefix("Never when ").removesuffix(".") for one in found]


def test_modes_shifts_lines_and_limits_are_recognised(plant):
    expected = {
        "During start-up.": [STARTUP],
        "Not when it’s starting up, or on nights": [STARTUP, "shift is night"],
        "Never on line 3 during a changeover": ["operating mode is changeover and line is 3"],
        "Don't do it if the oil temperature is above 80 °C.": ["oil temperature is above 80 °C"],
        "when the pressure's under 2.5 bar": ["pressure is below 2.5 bar"],
        "If torque goes over 50 Nm or speed drops below 900": [
            "torque is above 50 Nm",
            "speed is below 900",
        ],
        "When humidity is between 60 and 80 %": ["humidity is at least 60 and at most 80 %"],
        "When the temperature is below -5 degrees C": ["temperature is below -5 C"],
        "It's fine on nights, but never at start-up": [STARTUP],
        "At startup, unless it is on line 2": [STARTUP],
        "If the temperature is below 5 or above 80 °C": [
            "temperature is below 5 °C or above 80 °C"
        ],
        "At startup. At start up!": [STARTUP],
        "On lines 3 and 4": ["line is 3 or 4"],
        "Not on line 3 or 4": ["line is 3 or 4"],
        "Never at start-up or shutdown on line 2": [
            STARTUP,
            "operating mode is shutdown and line is 2",
        ],
        "From start-up to shutdown": ["operating mode is startup or shutdown"],
    }
    assert {said: never_when(plant, said) for said in expected} == expected


def test_what_is_allowed_denied_or_unclear_proposes_nothing(plant):
    for said in (
        "When it feels wrong.",
        "It's fine during start-up.",
        "Only do it on nights or weekends.",
        "Never, except at start-up.",
        "When it isn't starting up.",
        "If the temperature is not above 80 °C.",
        "Any time after start-up.",
        "If it's over 80.",
        "When the pressure is above 2,5 bar.",
        "If you have been here under 2 years.",
        "When the line I run is down.",
    ):
        assert (said, never_when(plant, said)) == (said, [])


@pytest.mark.both_databases
def test_the_plants_own_terms_and_machines_are_used(plant):
    known = [
        {"field": "operating_mode", "term": "warm_up", "aliases": ["startup"]},
        {"field": "product_family", "term": "infant_formula", "aliases": ["baby milk"]},
        {"field": "equipment_family", "term": "centrifugal_pump", "aliases": ["pump"]},
    ]
    terms.save_terms(plant.quality, terms=known)
    assets.save_assets(plant.quality, assets=[{"equipment_id": "P-101"}])
    assert never_when(plant, "On the pump at start-up, with baby milk, or on p-101.") == [
        "operating mode is warm_up",
        "product family is infant_formula",
        "equipment is P-101",
    ]
