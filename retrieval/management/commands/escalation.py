"""`metis escalation`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from django.conf import settings

from audit import commands, terminal
from fragments.conditions.matching import flattened
from fragments.conditions.sentences import clauses, summary
from retrieval import deciding, escalations
from retrieval.models import Applicability, Escalation


class Command(commands.Command):
    help = "List, read and decide escalations."

    def add_arguments(self, parser: ArgumentParser) -> None:
        listing = self.add_verb(parser, "list", self.list)
        listing.add_argument("--all", action="store_true", help="decided ones too")
        listing.add_argument("--offset", metavar="N", help="skip this many; it lists 1,000 at most")
        self.add_verb(parser, "show", self.show_one).add_argument("id", metavar="ID")
        decide = self.add_verb(parser, "decide", self.decide)
        decide.add_argument("id", metavar="ID")
        decide.add_argument("--as", dest="uri", metavar="URI", required=True)
        decide.add_argument("--outcome", required=True, help=", ".join(Applicability.values))
        decide.add_argument("--rationale", required=True, metavar="TEXT")
        decide.add_argument(
            "--fragment", action="append", metavar="ID", help="any not named do not apply"
        )
        decide.add_argument("--until-review-date", action="store_true", help="for a near miss")
        decide.add_argument("--through", metavar="N", help="default: the last that `show` showed")

    def list(self, options: Namespace) -> None:
        """List the open escalations, oldest first."""
        found = escalations.list_escalations(
            self.operator(), open_only=not options.all, offset=options.offset, limit=1_000
        )
        rows = (
            [
                e.task_id,
                e.state,
                e.created_at,
                [f.fragment_id for f in e.fragments],
                summary(e.runtime_context),
            ]
            for e in found
        )
        headings = ["id", "state", "opened", "fragments", "situation"]
        self.show(found, terminal.table(headings, rows, "No escalation is waiting."))

    def show_one(self, options: Namespace) -> None:
        """Show the guidance, what differed, and who is waiting."""
        found = escalations.show_escalation(self.operator(), task_id=options.id)
        pairs: dict[str, object] = {"Escalation": f"{found.task_id}, {found.state}"}
        for item in found.to_decide:
            pairs[item.fragment_id] = item.guidance or "That revision is no longer in use."
            pairs[f"{item.fragment_id} constraints"] = item.use_constraints
            pairs[f"{item.fragment_id} fails"] = " ".join(item.failing_checks)
        for one in found.situations:
            pairs[f"Situation {one.number}"] = [one.requested_by, *clauses(flattened(one.context))]
        if decision := found.decision:
            pairs["Decision"] = [decision.outcome, decision.decided_by, decision.rationale]
        self._bookmark(found.task_id).write_text(str(found.through))
        self.show(found, terminal.details(pairs))

    def decide(self, options: Namespace) -> None:
        """Decide an escalation, as a quality lead."""
        shown = self._bookmark(options.id)
        status = deciding.decide(
            self.acting_as(options.uri),
            task_id=options.id,
            outcome=options.outcome,
            rationale=options.rationale,
            fragments=options.fragment,
            until_review_date=options.until_review_date,
            through=options.through or (int(shown.read_text()) if shown.exists() else None),
        )
        rest = "" if status.decision else " Later situations are still open; `show` them."
        self.show(status, f"Your decision on {status.task_id} is recorded.{rest}")

    def _bookmark(self, task_id: str) -> Path:
        """Remembers what `show` displayed, so that `decide` binds to that and nothing newer."""
        folder = Path(settings.METIS_HOME) / "shown"
        folder.mkdir(exist_ok=True)
        return folder / f"{self.operator().workspace.pk}.{Escalation.number_in(task_id.strip())}"
