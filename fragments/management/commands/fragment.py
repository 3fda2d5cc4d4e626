"""`metis fragment`"""

from argparse import ArgumentParser, Namespace

from audit import commands, terminal
from fragments import library
from fragments.conditions.sentences import sentences
from fragments.models.capture import CategorySource
from fragments.states import State


class Command(commands.Command):
    help = "List and read fragments, in any state."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "list", self.list).add_argument("--state", help=", ".join(State))
        self.add_verb(parser, "show", self.show_one).add_argument("id", metavar="ID")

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
