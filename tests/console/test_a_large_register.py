"""A worker's pages in a plant with many machines."""

from fragments import assets
from fragments.discovery import crew
from tests.console.browsing import FormValues, submit
from tests.languages import tour


def register(plant, numbers):
    places = ("equipment_family", "line", "area")
    rows = [{"equipment_id": f"M-{n}", **dict.fromkeys(places, f"Żuraw {n}")} for n in numbers]
    assets.save_assets(plant.quality, assets=rows)


def test_no_page_of_a_workers_grows_with_the_register(plant, as_):
    paths, client, sizes = tour.signed_in(plant), as_(plant.worker), []
    for numbers in (range(100, 130), range(130, 230)):
        register(plant, numbers)
        pages = {path: client.get(path, follow=True) for path in paths}
        pages["search"] = submit(client, "/my/offer/", equipment_id="M", find="")
        sizes.append({path: page.text.count("<") for path, page in pages.items()})
    assert sizes[0] == sizes[1]


def test_a_place_that_is_not_listed_is_found_without_losing_a_tick(plant, as_):
    register(plant, range(100, 130))
    client, url = as_(plant.worker), "/my/questions/"
    assert "Żuraw 129" not in client.get(url).text
    found = submit(client, url, area="Żuraw 100", q="zuraw 129", redraw="").text
    assert ('value="Żuraw 129"' in found, crew.show_places(plant.worker).area) == (True, [])
    submit(client, url, FormValues(found).values, line="Żuraw 129")
    chosen = crew.show_places(plant.worker)
    assert (chosen.area, chosen.line) == (["Żuraw 100"], ["Żuraw 129"])
