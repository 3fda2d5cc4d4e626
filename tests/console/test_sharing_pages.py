"""Sharing between workspaces, as the worker and each plant's reviewers see it."""

from django.urls import reverse

from audit.doors.pages import page_url
from audit.people import members
from review import reviews
from review.sharing import shares
from review.sharing.models import Share
from tests.plant import ACCOUNT, OtherPlant


def test_the_worker_is_asked_in_their_language_sees_it_help_and_takes_it_back(plant, as_):
    south, worker, ref = OtherPlant(), as_(plant.worker), plant.in_use()
    shares.offer_share(plant.quality, fragment_id=ref, to="wsp_south")
    url, german = reverse("my:share", args=[Share.objects.get().pk]), {"Accept-Language": "de"}
    assert url in worker.get("/my/").text
    page = worker.get(url, headers=german).text
    worker.post(url, {"agree": ""}, headers=german)
    share = Share.objects.get()
    assert (share.standing, share.language) == ("agreed", "de")
    assert share.wording.startswith("Prüfer")
    assert all(sentence in page for sentence in [ACCOUNT, *share.wording.splitlines()])

    south.report(south.promote(share.copied.ref), "helped")
    home = worker.get("/my/", headers={"Accept-Language": "en"}).text
    assert "It is in use at wsp_south too." in home
    assert "Agents reported that it helped 1 time." in home
    worker.post(url)
    assert (plant.served(), south.served()) == ([ref], [])


def test_no_page_of_the_recipients_names_the_contributor(plant, as_):
    members.add_member(plant.operator, uri="human:worker", roles=["worker"], display_name="Zzname")
    south = OtherPlant()
    ref = plant.promote(plant.answer(plant.observe(), attribution="named").fragment_id)
    copy, reviewer = south.fragment(plant.share(ref, south).fragment_id), as_(south.quality)
    urls = [page_url(copy), page_url(copy, "dossier"), page_url(reviews.find_open(copy))]
    for url in urls:
        assert f"A copy of {ref} at wsp_test" in reviewer.get(url).text
    lists = ("shares", "index", "report", "review_review_changelist")
    for url in [*urls, *(reverse(f"admin:{name}") for name in lists)]:
        html = reviewer.get(url, follow=True).text
        assert [s for s in ("Zzname", "human:worker", "re_elicit", "/offer/") if s in html] == []
    assert reviewer.get(page_url(plant.fragment(ref))).status_code == 404

    as_(plant.quality).post(reverse("admin:end_share", args=[Share.objects.get().pk]))
    assert Share.objects.get().standing == "ended"
