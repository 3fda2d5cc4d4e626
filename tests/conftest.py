import gc
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
import time_machine
from django.conf import settings as django_settings
from django.db import connection
from django.test import Client, TransactionTestCase
from django.urls import get_resolver
from django.utils import timezone
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from audit.chain import ledger
from audit.people.policy import set_policy
from metis_site.ops import background
from tests import databases
from tests.plant import PASSWORD, Plant
from tests.site import PUMP_DEMO, Site
from tests.snapshots import Snapshot, empty_the_database

pytest_plugins = ["tests.deep_stack", "tests.selection"]

gc.set_threshold(50_000)  # collecting less often makes the run quicker

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")


def pytest_collection_finish():
    get_resolver().url_patterns  # noqa: B018 - or the first test's settings would shape the URLs
    django_settings.LOGGING_CONFIG = None  # or a command would bind the log to one test's stderr
    gc.freeze()  # or the collector walks every imported module again and again


@pytest.fixture(scope="session")
def django_db_setup(tmp_path_factory, django_db_blocker):
    """On SQLite a file, as in real use, so that threads and locks behave as they do there."""
    folder = tmp_path_factory.mktemp("database")
    with databases.prepared(folder) as url, pytest.MonkeyPatch.context() as patch:
        connection.settings_dict["NAME"] = urlsplit(url).path[1:] or str(folder / "metis.sqlite3")
        patch.setattr(TransactionTestCase, "_fixture_teardown", lambda _: empty_the_database())
        yield
        with django_db_blocker.unblock():
            connection.close()


@pytest.fixture(autouse=True)
def home(settings, tmp_path):
    settings.METIS_HOME = tmp_path / "home"
    settings.METIS_HOME.mkdir()
    return settings.METIS_HOME


@pytest.fixture(scope="session")
def model_folder():
    """The default sentence model, which the Hub's client downloads once and keeps."""
    from huggingface_hub import snapshot_download

    from fragments.stores.embeddings import DEFAULT

    try:
        return snapshot_download(DEFAULT, allow_patterns=["*/model_quantized.onnx", "tokenizer.*"])
    except Exception:
        pytest.skip("the Hugging Face Hub cannot be reached")


@pytest.fixture
def sentence_model(home, model_folder):
    from fragments.stores import embeddings

    return embeddings.install(model_folder)


@pytest.fixture(autouse=True)
def no_courier(monkeypatch):
    """In this process, tests empty the outbox themselves. tests/faults runs the real thread."""
    monkeypatch.setattr(background, "wake", lambda: None)


@pytest.fixture(scope="session")
def snapshot(django_db_setup, django_db_blocker):
    """For a costly scene that many tests share: `snapshot(build)`, then `.restore()` in each."""

    def take(build):
        with django_db_blocker.unblock():
            return Snapshot(build)

    return take


@pytest.fixture(scope="session")
def new_plant(snapshot):
    return snapshot(Plant)


@pytest.fixture
def plant(db, new_plant):
    return new_plant.restore()


@pytest.fixture
def near_misses_hold(plant):
    """The policy of a workspace from before 0.3.0: every near miss waits for a person."""
    set_policy(plant.admin, near_misses="hold")


@pytest.fixture
def committing_plant(transactional_db, new_plant):
    """For tests of what happens at and after a real commit."""
    plant = new_plant.restore()
    ledger.catch_up(plant.workspace.pk)
    return plant


@pytest.fixture
def site(request, tmp_path):
    """A site of its own on this run's database, driven from outside through real processes."""
    demo = ["demo", PUMP_DEMO] if request.node.get_closest_marker("after_the_demo") else []
    with databases.prepared(tmp_path / "site", *demo) as url:
        yield Site(tmp_path / "site", url)


@pytest.fixture
def as_():
    """A browser session for an actor: `as_(plant.quality).get(url)`."""

    def sign_in(actor):
        person, client = actor.participant, Client()
        person.refresh_from_db()
        if not person.has_usable_password():
            person.set_password(PASSWORD)
            person.save()
        client.force_login(person, "django.contrib.auth.backends.ModelBackend")
        return client

    return sign_in


@pytest.fixture
def later():
    """Moves the clock on: `later(hours=9)`."""
    with time_machine.travel(timezone.now()) as traveller:
        yield lambda **span: traveller.shift(timedelta(**span))
