"""`metis escalation`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from fragments.conditions.matching import flattened
from fragments.conditions.sentences import clauses, summary
from retrieval import deciding, escalations, rulings
from retrieval.models import Applicability, WorkAction


class Command(commands.Command):
    help = "List, read and decide escalations."

    def add_arguments(self, parser: ArgumentParser) -> None:
        listing = self.add_verb(parser, "list", self.list)
        listing.add_argument("--all", action="store_true", help="decided ones too")
        listing.add_argument("--offset", metavar="N", help="skip this many; it lists 1,000 at most")
        show = self.add_verb(parser, "show", self.show_one, "task_id")
        show.add_argument("--as", dest="actor", metavar="URI", help="the lead who will decide it")

        words = self.add_verb(parser, "erase-words", self.erase_words)
        words.add_argument("words", metavar="TEXT")
        words.add_argument("--as", dest="actor", metavar="URI")

        decide = self.add_verb(parser, "decide", self.decide, "task_id", actor="a quality lead")
        end = self.add_verb(parser, "end", self.end, "task_id", actor="a quality lead")
        end.add_argument("--reason", metavar="TEXT")
        erase = self.add_verb(parser, "erase-intents", self.erase_intents, "task_id")
        erase.add_argument("--as", dest="actor", metavar="URI")
        decide.add_argument("--outcome", help=", ".join(Applicability.values))
        decide.add_argument("--action", help=" or ".join(WorkAction.values))
        decide.add_argument("--rationale", required=True, metavar="TEXT")
        decide.add_argument(
            "--fragment", action="append", metavar="ID", help="any not named do not apply"
        )
        decide.add_argument(
            "--until-review-date",
            action=commands.YesOrNo,
            help="for a near miss; the default where nobody waits on it",
        )
        decide.add_argument(
            "--any-value", action="store_true", help="for a near miss, whatever the value"
        )
        decide.add_argument("--through", metavar="N", help="default: what `show` showed you")

    def list(self, options: Namespace) -> None:
        """List the open escalations: those that hold work up first, and critical before all."""
        found = self.call(escalations.list_escalations, open_only=not options.all, limit=1_000)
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
        self.show(found, commands.as_table(headings, rows, "No escalation is waiting."))

    def show_one(self, options: Namespace) -> None:
        """Show the guidance, what differed, and who is waiting."""
        found = self.call(escalations.show_escalation)
        through = deciding.remember_shown(self.actor(), found.task_id, found.through)
        pairs: dict[str, object] = {"Escalation": f"{found.task_id}, {found.state}"}
        for item in found.to_decide:
            pairs[item.fragment_id] = item.guidance or "That revision is no longer in use."
            pairs[f"{item.fragment_id} constraints"] = item.use_constraints
            pairs[f"{item.fragment_id} fails"] = " ".join(item.failing_checks)
        if found.to_check:
            pairs["Checks to confirm"] = found.to_check
        for number, one in enumerate(found.spans, 1):
            said = clauses(flattened(one.context) | one.readings)
            pairs[f"Situation {number}"] = [*one.requested_by, *said]
            if one.intents:
                pairs[f"Situation {number} intent"] = one.intents
        if lower := found.asked_at_lower_risk:
            pairs["Asked again, lower"] = [
                f"{one.requested_by} at {one.risk_class} risk {one.intent}" for one in lower
            ]
        if decision := found.decision:
            parts = [decision.outcome, decision.action, decision.decided_by, decision.rationale]
            pairs["Decision"] = [part for part in parts if part]
        if through < found.through:
            pairs["Note"] = (
                f"Someone has looked before. To decide all this, give --through {found.through}."
            )
        self.show(found, commands.as_details(pairs))

    def decide(self, options: Namespace) -> None:
        """Decide an escalation, as a quality lead."""
        through = options.through or deciding.last_shown(self.actor(), options.task_id)
        status = self.call(deciding.decide, fragments=options.fragment, through=through)
        rest = "" if status.decision else " Later situations are still open; `show` them."
        self.show(status, status.note or f"Your decision on {status.task_id} is recorded.{rest}")

    def end(self, options: Namespace) -> None:
        """End early all that was decided on an escalation, as a quality lead."""
        ended = self.call(rulings.end_decision)
        self.show(ended, f"Ended: {', '.join(one.ruling_id for one in ended)}.")

    def erase_intents(self, options: Namespace) -> None:
        """Erase what agents said that they were about to do."""
        erased = self.call(deciding.erase_intents)
        self.show(erased, erased.note)

    def erase_words(self, options: Namespace) -> None:
        """Erase free text, such as a name, from every situation, escalated or not."""
        erased = self.call(deciding.erase_words)
        self.show(erased, erased.note)
