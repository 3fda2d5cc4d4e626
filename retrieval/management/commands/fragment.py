"""`metis fragment`"""

from argparse import ArgumentParser, Namespace

from audit.cli import commands, terminal
from fragments import library
from fragments.conditions.sentences import sentences
from fragments.models.capture import CategorySource
from fragments.states import State
from retrieval import outcomes, recall
from review import erasure


class Command(commands.Command):
    help = "List, read, recall and erase fragments."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "list", self.list).add_argument("--state", help=", ".join(State))
        self.add_verb(parser, "show", self.show_one).add_argument("id", metavar="ID")
        recalling = self.add_verb(parser, "recall", self.recall)
        recalling.add_argument("id", metavar="ID")
        recalling.add_argument("--csv", action="store_true")
        erase = self.add_verb(parser, "erase", self.erase)
        erase.add_argument("id", metavar="ID")
        erase.add_argument(
            "--as", dest="uri", metavar="URI", required=True, help="its contributor, or an admin"
        )

        self.add_verb(parser, "outcomes", self.outcomes).add_argument("id", metavar="ID")
        weigh = self.add_verb(parser, "weigh", self.weigh)
        weigh.add_argument("id", metavar="ID", help="such as OUT-00001")
        weigh.add_argument("--as", dest="uri", metavar="URI", required=True)
        weigh.add_argument("--accept", action=commands.YesOrNo, required=True)

    def outcomes(self, options: Namespace) -> None:
        """List the newest 1,000 outcomes that agents reported of a fragment."""
        found = outcomes.list_outcomes(self.operator(), fragment_id=options.id, limit=1_000)
        rows = ([o.outcome_id, o.reported_at, o.outcome, o.accepted, o.note] for o in found)
        headings = ["id", "reported", "outcome", "accepted", "note"]
        self.show(found, terminal.table(headings, rows, "None has been reported."))

    def weigh(self, options: Namespace) -> None:
        """Accept an outcome into the evidence, or set it aside."""
        actor = self.acting_as(options.uri)
        one = outcomes.weigh_outcome(actor, outcome_id=options.id, accept=options.accept)
        self.show(one, f"{one.outcome_id} is {'accepted' if one.accepted else 'set aside'}.")

    def recall(self, options: Namespace) -> None:
        """List which agents received a fragment, when, and in what situation."""
        found = list(recall.recall_all(self.operator(), options.id))
        if options.csv:
            self.stdout.write("".join(recall.as_csv(iter(found))), ending="")
            return
        rows = ([r.seq, r.at, r.agent, r.revision, r.situation] for r in found)
        headings = ["entry", "time", "agent", "revision", "situation"]
        self.show(found, terminal.table(headings, rows, "It has never been served."))

    def erase(self, options: Namespace) -> None:
        """Withdraw a fragment and erase its words. It cannot be undone."""
        result = erasure.erase_fragment(self.acting_as(options.uri), fragment_id=options.id)
        self.show(result, result.note)

    def list(self, options: Namespace) -> None:
        """List the fragments."""
        found = library.list_fragments(self.operator(), state=options.state)
        rows = ([f.fragment_id, f.state, f.contested, f.category, f.title] for f in found)
        headings = ["id", "state", "contested", "category", "title"]
        self.show(found, terminal.table(headings, rows, "No fragments."))

    def show_one(self, options: Namespace) -> None:
        """Show all that a fragment holds."""
        found = library.show_fragment(self.operator(), fragment_id=options.id)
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
        self.show(found, terminal.details(pairs))
