import secrets

import pytest


@pytest.fixture
def production(site):
    """A site with the least that production needs."""
    site.env |= {
        "METIS_BASE_URL": "https://metis.example.org",
        "METIS_SECRET_KEY": secrets.token_hex(32),
        "DATABASE_URL": site.env.get("DATABASE_URL") or f"sqlite:///{site.home}/metis.sqlite3",
        "EMAIL_URL": "filemail://",
    }
    return site
