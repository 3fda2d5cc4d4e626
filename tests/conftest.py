from datetime import timedelta

import pytest
import time_machine
from django.test import Client
from django.utils import timezone
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from tests.plant import PASSWORD, Plant, drop_triggers
from tests.site import Site

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(settings, tmp_path):
    settings.METIS_HOME = tmp_path / "home"
    settings.METIS_HOME.mkdir()
    return settings.METIS_HOME


@pytest.fixture(autouse=True)
def no_courier(monkeypatch):
    """In this process, tests empty the outbox themselves. tests/faults runs the real thread."""
    monkeypatch.setattr("metis_site.background.wake", lambda: None)


@pytest.fixture
def plant(db):
    return Plant()


@pytest.fixture
def committing_plant(transactional_db):
    """For tests of what happens at and after a real commit."""
    yield Plant()
    drop_triggers()  # so that the tables can be emptied, which puts them back


@pytest.fixture
def site(tmp_path):
    """A site of its own, driven from outside through real processes."""
    return Site(tmp_path / "site")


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
