from django.apps import AppConfig
from django.core import checks
from django.utils.translation import gettext_lazy as _


class RetrievalConfig(AppConfig):
    name = "retrieval"
    verbose_name = _("The gate")

    def ready(self) -> None:
        from audit.chain import plain_words, replay
        from retrieval import broker, deciding, recall
        from retrieval.checks import someone_decides
        from review import erasure

        checks.register(someone_decides, checks.Tags.database)
        erasure.fragment_erased.connect(deciding.erase_rationales)
        replay.INDEX_CHECKS.append(recall.check_servings)
        for action in (broker.RETRIEVED, broker.BRIEFED):
            plain_words.EXPLAINERS[action.name] = recall.explain
