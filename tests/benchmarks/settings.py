"""The product's settings, with the floor beside its routes."""

from metis_site.settings import *  # noqa: F403

ROOT_URLCONF = "tests.benchmarks.floor"
