import pytest

from fragments.conditions.matching import Match, Situation
from fragments.conditions.sentences import sentences
from fragments.conditions.validation import clean_conditions, clean_situation
from fragments.conditions.vocabulary import Definition, Vocabulary, normalise

LOW = {"risk_class": "low"}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("High Load", "high_load"),
        (" high - load\t", "HIGH__LOAD"),
        ("ＰＵＭＰ－Ａ", "pump a"),
        ("P\u2013101", "P-101"),
        ("pea\u200bnut", "peanut"),
        ("cafe\u0301", "CAFÉ"),
        ("Straße", "STRASSE"),
        ("\u22125", "-5"),
    ],
)
def test_spellings_of_one_value_compare_equal(one, other):
    assert normalise(one) == normalise(other)


@pytest.mark.parametrize(
    ("one", "other"), [("-5", "5"), ("level -1", "level 1"), ("p101", "p 101")]
)
def test_different_values_stay_different(one, other):
    assert normalise(one) != normalise(other)


def test_blank_fields_of_a_situation_count_as_left_out():
    blanks = {"site": None, "area": " -_ ", "line": [], "role": ["", None], "valid_from": None}
    assert clean_situation({"risk_class": " High ", **blanks}) == {"risk_class": "high"}


def test_numbers_and_switches_become_text():
    readings = {"Temp": 72.0, "gap": 8.6, "wet": True, "size": -5, "lane": 2}
    cleaned = clean_situation({**LOW, "environmental_conditions": readings})
    assert list(cleaned["environmental_conditions"].items()) == [
        ("temp", "72"), ("gap", "8.6"), ("wet", "true"), ("size", "-5"), ("lane", "2"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("context", "said"),
    [
        ({}, "no risk_class"),
        ({"risk_class": "severe"}, "'severe'; give one of low"),
        ({"risk_class": ["low"]}, "a list for risk_class"),
        ({**LOW, "equipmnt_id": "A"}, "did you mean equipment_id"),
        ({**LOW, "environmental_conditions": {"Risk Class": "high"}}, "field of its own"),
        ({**LOW, "environmental_conditions": {"product_famly": "x"}}, "product_family"),
        ({**LOW, "environmental_conditions": {"stie": "x"}}, "field site"),
        ({**LOW, "environmental_conditions": {"a b": 1, "A_B": 2}}, "twice"),
        ({**LOW, "environmental_conditions": {"t": float("nan")}}, "not finite"),
        ({**LOW, "environmental_conditions": dict.fromkeys(map(str, range(33)))}, "limit is 32"),
        ({**LOW, "exclusion_conditions": [{"site": "a"}]}, "only a fragment's"),
        ({**LOW, "site": "x" * 257}, "limit is 256"),
        ({**LOW, "site": ["x" * 200] * 30}, "limit is 4,096"),
        ({**LOW, "site": [["a"]]}, "must be text"),
        ({**LOW, "site": "a\x00"}, "NUL"),
        ({**LOW, "site": "\ud800"}, "surrogate"),
        ("pump", "must be an object"),
    ],
    ids=range(17),
)
def test_a_bad_situation_is_refused_with_its_cure(context, said):
    with pytest.raises(ValueError, match=said):
        clean_situation(context)


@pytest.mark.parametrize(
    ("conditions", "said"),
    [
        ({"site": " "}, "blank value for site"),
        ({"site": []}, "blank value for site"),
        ({"exclusion_conditions": [{}]}, "empty exclusion"),
        ({"exclusion_conditions": {"site": "a"}}, "list of objects"),
        ({"exclusion_conditions": [{"environmental_conditions": {"a": 1}}]}, "flat"),
        ({"exclusion_conditions": [{"risk_class": "severe"}]}, "give one of"),
        ({"valid_until": "03/04/2026"}, "write it as"),
        ({"valid_from": "2027-02-01", "valid_until": "2027-01-01"}, "swap"),
    ],
)
def test_bad_conditions_are_refused_with_their_cure(conditions, said):
    with pytest.raises(ValueError, match=said):
        clean_conditions(conditions)


def test_conditions_read_as_sentences_and_clean_to_themselves():
    conditions = clean_conditions(
        {
            "line": ["1", 2],
            "exclusion_conditions": [{"Product Family": "peanut", "ambient": "hot"}],
            "valid_until": "2031-01-31",
        }
    )
    assert clean_conditions(conditions) == conditions
    assert sentences(conditions) == [
        "Only when line is 1 or 2.",
        "Never when product family is peanut and ambient is hot.",
        "Not after 2031-01-31 23:59 UTC.",
    ]


def test_in_a_closed_vocabulary_only_a_known_term_rules_an_exclusion_out():
    terms = [Definition("operating_mode", "startup"), Definition("operating_mode", "steady")]

    def suspect(mode, closed):
        situation = Situation.of({"operating_mode": mode}, Vocabulary(terms, closed))
        return situation.suspect("operating_mode", frozenset({"startup"}))

    assert suspect("anfahren", closed=[]) is Match.NO
    assert suspect("anfahren", closed=["operating_mode"]) is Match.UNKNOWN
    assert suspect("steady", closed=["operating_mode"]) is Match.NO
