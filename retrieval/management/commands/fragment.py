"""`metis fragment`"""

from argparse import ArgumentParser, Namespace
from typing import get_args

from audit.doors import commands
from fragments import evidence, library
from fragments.conditions.sentences import sentences
from fragments.lifecycle.confidence import Strength
from fragments.models.capture import CategorySource
from fragments.states import State
from retrieval import outcomes, recall
from review import erasure


class Command(commands.Command):
    help = "List, read, recall and erase fragments, and keep their evidence."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "list", self.list).add_argument("--state", help=", ".join(State))
        self.add_verb(parser, "show", self.show_one, "fragment_id")
        recalling = self.add_verb(parser, "recall", self.recall, "fragment_id")
        recalling.add_argument("--csv", action="store_true")
        self.add_verb(
            parser, "erase", self.erase, "fragment_id", actor="its contributor, or an admin"
        )

        self.add_verb(parser, "outcomes", self.outcomes, "fragment_id")
        weigh = self.add_verb(parser, "weigh", self.weigh, actor="a reviewer")
        weigh.add_argument("outcome_id", metavar="ID", help="such as OUT-00001")
        weigh.add_argument("--accept", action=commands.YesOrNo, required=True)
        weigh.add_argument("--reason", metavar="TEXT", help="needed to dismiss a report of harm")

        known = self.add_verb(parser, "evidence", self.evidence, "fragment_id", actor="a reviewer")
        known.add_argument("--strength", help=", ".join(Strength.values))
        known.add_argument("--recurrence", metavar="N", help="how many times it was seen")
        for flag in ("--supporting-case", "--counterexample"):
            known.add_argument(flag, action="append", metavar="TEXT", help="repeat it for each one")
        known.add_argument("--linked-outcome", metavar="TEXT")
        known.add_argument("--unset", action="append", help=", ".join(get_args(evidence.Part)))
        links = self.add_verb(parser, "link", self.link, "fragment_id", actor="a reviewer")
        chosen = links.add_mutually_exclusive_group(required=True)
        chosen.add_argument(
            "--procedure", action="append", metavar="SOURCE", help="repeat for each"
        )
        chosen.add_argument("--none", action="store_true", help="remove every link")

    def evidence(self, options: Namespace) -> None:
        """Record a fragment's evidence. Cases replace the old list; what you leave out stays."""
        saved = self.call(
            evidence.update_evidence,
            supporting_cases=options.supporting_case,
            counterexamples=options.counterexample,
        )
        pairs = {
            "Fragment": saved.fragment_id,
            "Evidence": f"{saved.strength}; times seen: {saved.recurrence}",
            "Supporting cases": saved.supporting_cases,
            "Counterexamples": saved.counterexamples,
            "Linked outcome": saved.linked_outcome,
            "Confidence": f"{saved.confidence:.2f}, from its next promotion",
        }
        self.show(saved, commands.as_details(pairs))

    def link(self, options: Namespace) -> None:
        """Say which procedures a fragment bears on, in place of any named before."""
        linked = self.call(evidence.link_procedures, sources=options.procedure or [])
        sources = commands.as_cell(", ".join(linked.sources)) if linked.sources else "no procedure"
        self.show(linked, f"{linked.fragment_id} bears on {sources}.")

    def outcomes(self, options: Namespace) -> None:
        """List the newest 1,000 outcomes that agents reported of a fragment."""
        found = self.call(outcomes.list_outcomes, limit=1_000)
        rows = ([o.outcome_id, o.reported_at, o.outcome, o.accepted, o.note] for o in found)
        headings = ["id", "reported", "outcome", "accepted", "note"]
        self.show(found, commands.as_table(headings, rows, "None has been reported."))

    def weigh(self, options: Namespace) -> None:
        """Accept an outcome into the evidence, or dismiss it."""
        one = self.call(outcomes.weigh_outcome)
        self.show(one, f"{one.outcome_id} is {'accepted' if one.accepted else 'dismissed'}.")

    def recall(self, options: Namespace) -> None:
        """List which agents received a fragment, when, and in what situation."""
        found = list(recall.recall_all(self.operator(), options.fragment_id))
        if options.csv:
            self.stdout.write("".join(recall.as_csv(iter(found))), ending="")
            return
        rows = ([r.seq, r.at, r.agent, r.revision, r.situation] for r in found)
        headings = ["entry", "time", "agent", "revision", "situation"]
        self.show(found, commands.as_table(headings, rows, "It has never been served."))

    def erase(self, options: Namespace) -> None:
        """Withdraw a fragment and erase its words. It cannot be undone."""
        result = self.call(erasure.erase_fragment)
        self.show(result, result.note)

    def list(self, options: Namespace) -> None:
        """List the fragments."""
        found = self.call(library.list_fragments)
        rows = ([f.fragment_id, f.state, f.contested, f.category, f.title] for f in found)
        headings = ["id", "state", "contested", "category", "title"]
        self.show(found, commands.as_table(headings, rows, "No fragments."))

    def show_one(self, options: Namespace) -> None:
        """Show all that a fragment holds."""
        found = self.call(library.show_fragment)
        consent, origin = found.consent, found.provenance
        source = f" ({CategorySource(origin.category_source).label})" if origin else ""
        pairs = {
            "Fragment": f"{found.fragment_id}, revision {found.revision}",
            "Title": found.title,
            "State": found.state + (", contested" if found.contested else ""),
            "Category": found.category + source,
            "Account": found.account,
            "Procedure expects": found.work_as_imagined,
            "Procedures": found.procedures,
            "Conditions": " ".join(sentences(found.conditions)),
            "Constraints": [str(c) for c in found.use_constraints],
            "Change control": list(found.change_control.values()),
            "Supersedes": found.supersedes,
            "Consent": consent and f"{consent.status}; contributor: {consent.contributor}",
            "Observed by": origin and f"{origin.observed_by}, through {origin.source}",
            "Evidence": f"{found.evidence.strength}; times seen: {found.evidence.recurrence}",
            "Counted for": found.evidence.counted_for,
            "Counted against": found.evidence.counted_against,
            "Model help": origin and origin.model_help,
            "Confidence": f"{found.confidence:.2f}",
            "Review date": found.review_due_at,
        }
        self.show(found, commands.as_details(pairs))
