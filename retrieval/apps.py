from django.apps import AppConfig
from django.core import checks
from django.utils.translation import gettext_lazy as _


class RetrievalConfig(AppConfig):
    name = "retrieval"
    verbose_name = _("The gate")

    def ready(self) -> None:
        from audit.chain import descriptions, reconciliation
        from audit.chain.recording import event_recorded
        from audit.people import policy
        from fragments import events as named
        from fragments.lookup.free_text import values_erased
        from fragments.stores import passages
        from retrieval import broker, events, outcomes, recall, stops
        from retrieval.answer import reach, wording
        from retrieval.closures import tampering
        from retrieval.escalation import erasure, protected_rules
        from retrieval.escalation.near_misses import ignorable_field
        from retrieval.escalation.queue import check_for_leads
        from retrieval.scenarios import previews
        from review import briefing
        from review.change_requests import raising
        from review.erasure import fragment_erased
        from review.queue import waiting

        checks.register(check_for_leads, checks.Tags.database)
        fragment_erased.connect(erasure.erase_quotations)
        values_erased.connect(erasure.erase_copies)
        fragment_erased.connect(outcomes.erase_notes)
        for change in (named.ASSET_SAVED, named.VOCABULARY_SAVED):
            event_recorded.connect(stops.follow_names, sender=change)
        protected_rules.connect()
        previews.connect()
        tampering.connect()
        raising.USE.append(outcomes.use_in_figures)
        briefing.NOTES += [outcomes.briefing_notes, reach.briefing_notes]
        waiting.HARM.append(outcomes.harm_in_review)
        policy.NAME_CHECKS["near_miss_ignores"] = ignorable_field
        reconciliation.INDEX_CHECKS.append(recall.check_servings)
        for action in broker.ANSWERS:
            descriptions.EXPLAINERS[action.name] = wording.explain
        descriptions.EXPLAINERS[events.MEMORY_READ.name] = passages.receipt_in_words
