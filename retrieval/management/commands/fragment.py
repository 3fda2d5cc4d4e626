"""`metis fragment`"""

from argparse import ArgumentParser, Namespace

from audit import commands, terminal
from fragments import library
from fragments.conditions.sentences import sentences
from fragments.models.capture import CategorySource
from fragments.states import State
from retrieval import recall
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
            "Constraints": [
                c.text + (" (a person checks)" if c.needs_human_check else "")
                for c in found.use_constraints
            ],
            "Change control": list(found.change_control.values()),
            "Supersedes": found.supersedes,
            "Consent": consent and f"{consent.status}; contributor: {consent.contributor}",
            "Observed by": origin and f"{origin.observed_by}, through {origin.source}",
            "Evidence": f"{found.evidence.strength}; times seen: {found.evidence.recurrence}",
            "Confidence": f"{found.confidence:.2f}",
            "Review date": found.review_due_at,
        }
        self.show(found, terminal.details(pairs))
