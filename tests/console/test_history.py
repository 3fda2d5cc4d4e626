"""The history of a policy, a term, an asset and a procedure, on its console page."""

import re

import pytest
from django.urls import reverse

from audit.models import Policy
from audit.people.policy import set_policy
from fragments import assets, memory, terms
from fragments.models import Asset, Procedure, Term


def save_policy(plant, value):
    set_policy(plant.admin, whisper_budget=value)


def save_term(plant, value):
    terms.save_terms(plant.quality, terms=[{"term": "idle", "aliases": [value]}])


def save_asset(plant, value):
    assets.save_assets(plant.quality, assets=[{"equipment_id": "P-1", "site": value}])


def save_procedure(plant, value):
    stored = Procedure.objects.values_list("pk", flat=True).first()
    memory.save_memory(
        plant.quality, store="procedural", source="SOP-1", content=value, replacing=stored
    )


@pytest.mark.parametrize(
    ("model", "save"),
    [(Policy, save_policy), (Term, save_term), (Asset, save_asset), (Procedure, save_procedure)],
)
def test_a_page_shows_each_old_value_beside_its_new_one(plant, as_, model, save):
    for value in ("41", "52", "63"):
        save(plant, value)
    name = f"admin:{model._meta.app_label}_{model._meta.model_name}_change"
    reader = plant.admin if model is Policy else plant.quality
    page = as_(reader).get(reverse(name, args=[model.objects.get().pk])).text
    changes = re.findall(r"<del>(\d+)</del> → <ins>(\d+)</ins>", page)
    assert changes[:2] == [("52", "63"), ("41", "52")]
