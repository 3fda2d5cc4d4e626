from contextlib import ExitStack

import pytest

from tests import databases
from tests.faults.services import Services


@pytest.fixture
def services(site):
    with ExitStack() as stack:
        yield Services(site, stack)


@pytest.fixture
def new_database():
    """Makes an empty one on PostgreSQL, whose owner has no special powers, as IT would."""
    with ExitStack() as stack:

        def make():
            url = databases.SERVER.create_owned_database()
            stack.callback(databases.SERVER.drop_database, url)
            return url

        yield make
