from django.apps import AppConfig
from django.core import checks
from django.utils.translation import gettext_lazy as _


class RetrievalConfig(AppConfig):
    name = "retrieval"
    verbose_name = _("The gate")

    def ready(self) -> None:
        from audit.chain import plain_words, replay
        from audit.people import policy
        from retrieval import (
            broker,
            chasing,  # noqa: F401 - declares actions
            deciding,
            explaining,
            outcomes,
            reach,
            recall,
        )
        from retrieval.checks import someone_decides
        from retrieval.handover.near_misses import ignorable_field
        from review import briefing, erasure

        checks.register(someone_decides, checks.Tags.database)
        erasure.fragment_erased.connect(deciding.erase_rationales)
        erasure.fragment_erased.connect(outcomes.erase_notes)
        briefing.NOTES += [outcomes.briefing_notes, reach.briefing_notes]
        policy.NAME_CHECKS["near_miss_ignores"] = ignorable_field
        replay.INDEX_CHECKS.append(recall.check_servings)
        for action in broker.ANSWERS:
            plain_words.EXPLAINERS[action.name] = explaining.explain
