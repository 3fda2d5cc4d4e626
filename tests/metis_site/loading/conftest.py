from tests.metis_site.test_loading import without_progress

__all__ = ["without_progress"]
