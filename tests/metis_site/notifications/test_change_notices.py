from fragments import terms
from metis_site.models import Delivery


def test_the_other_reviewers_are_told_once_of_a_change_that_waits(plant, as_):
    ref = plant.in_use()
    for _ in range(2):
        terms.save_terms(plant.quality, terms=[{"term": "high_load", "aliases": ["idle"]}])
    told = Delivery.objects.filter(subject="CHG-00001")
    assert sorted(one.recipient.uri for one in told) == ["human:process", "human:safety"]
    assert ref in told[0].details["reason"]
    assert "Approve and sign" in as_(plant.process).get(told[0].path).text
