from tests.metis_site.loading.test_loading import without_progress

__all__ = ["without_progress"]
