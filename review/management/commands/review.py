"""`metis review`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from audit.doors import commands
from audit.doors.files import read_json
from fragments import recurrence
from review import briefing, retirement, reviews, voting
from review.models import Outcome


class Command(commands.Command):
    help = "The Mission Group's work: list reviews, vote, reopen and retire."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "list", self.list)
        self.add_verb(parser, "show", self.show_one, "fragment_id")

        vote = self.add_verb(parser, "vote", self.vote, actor="a reviewer")
        vote.add_argument("ids", metavar="ID", nargs="+", help="such as TF-00001")
        vote.add_argument("--outcome", required=True, help=", ".join(Outcome.values))
        vote.add_argument("--summary", required=True, metavar="TEXT", help="your reason")
        vote.add_argument("--note-to-objectors", metavar="TEXT", help="they never read the reason")
        terms = vote.add_argument_group("the proposal", "What you leave out stays as proposed.")
        terms.add_argument("--constraint", action="append", default=[], metavar="TEXT")
        terms.add_argument(
            "--human-check",
            action="append",
            default=[],
            metavar="TEXT",
            help="a constraint that needs a person's check",
        )
        terms.add_argument("--change-control", metavar="REF", help="needed for Controlled")
        terms.add_argument(
            "--near-miss", action=commands.YesOrNo, help="whether one goes to a person"
        )
        terms.add_argument("--conditions", metavar="FILE", type=Path, help="a JSON object")
        terms.add_argument("--title")
        terms.add_argument("--account", metavar="TEXT", help="new wording; the worker must agree")
        terms.add_argument("--category")
        terms.add_argument("--review-date", metavar="YYYY-MM-DD")
        terms.add_argument("--supersedes", metavar="ID")
        terms.add_argument("--unset", action="append", help="review_date or supersedes")
        terms.add_argument("--keep", action="store_true", help="the version in use, unamended")
        vote.add_argument("--seen", metavar="VERSION", help="refuse if the review has moved on")

        count = self.add_verb(parser, "count", self.count, "fragment_id", actor="a reviewer")
        count.add_argument("--case-of", metavar="ID", help="leave out to stop counting it")
        reopen = self.add_verb(parser, "open", self.open, "fragment_id", actor="a reviewer")
        reopen.add_argument("--reason", required=True)
        retire = self.add_verb(parser, "retire", self.retire, "fragment_id", actor="a reviewer")
        retire.add_argument(
            "--reason", required=True, help=", ".join(retirement.RetirementReason.values)
        )
        retire.add_argument("--note")

    def list(self, options: Namespace) -> None:
        """List the open reviews, oldest first."""
        found = reviews.list_reviews(self.operator())
        rows = (
            [
                r.fragment_id,
                r.cause.label,
                f"{len(r.approved_by)} of {r.quorum}",
                r.contested,
                r.title + (" (the category is a guess)" if r.category_is_a_guess else ""),
            ]
            for r in found
        )
        headings = ["fragment", "why", "approvals", "contested", "title"]
        self.show(found, commands.as_table(headings, rows, "No review is waiting."))

    def show_one(self, options: Namespace) -> None:
        """Show what an approval of a fragment would approve, with its contests and votes."""
        found = self.call(briefing.show_review)
        pairs = {
            "Review": f"{found.version}, of {found.fragment_id}",
            **found.terms,
            **{f"{name} was": earlier for name, earlier in found.changed_from.items()},
            **{
                c.contest_id: [c.action, c.rationale, c.proposed_correction] for c in found.contests
            },
            **{f"Approval {n}": approval for n, approval in enumerate(found.approvals, start=1)},
            **{f"Overlaps {o.fragment_id}": [o.guidance, o.where] for o in found.overlaps.listed},
            **({"Overlaps": found.overlaps.sentence} if found.overlaps.more else {}),
            **({"Resembles": found.resembles} if found.resembles else {}),
            **{f"Note {n}": note for n, note in enumerate(found.notes, start=1)},
        }
        self.show(found, commands.as_details(pairs))

    def count(self, options: Namespace) -> None:
        """Count a fragment as a supporting case of an earlier one."""
        counted = self.call(recurrence.count_as_case)
        self.show(counted, counted.note)

    def vote(self, options: Namespace) -> None:
        """Vote on fragments. If one vote is refused, none is cast."""
        votes = voting.cast_together(self.actor(), options.ids, self._terms(options))
        self.show(votes, "\n".join(vote.note for vote in votes))

    def open(self, options: Namespace) -> None:
        """Open a review, to renew or reconsider a fragment."""
        review = self.call(reviews.open_review)
        self.show(review, f"{review.fragment_id} is in review, as {review.review_id}.")

    def retire(self, options: Namespace) -> None:
        """Take a fragment out of use for good."""
        retired = self.call(retirement.retire)
        self.show(retired, f"{retired.fragment_id} is retired.")

    def _terms(self, options: Namespace) -> dict[str, Any]:
        checks = [{"text": text, "needs_human_check": True} for text in options.human_check]
        as_named = "outcome summary change_control title account category review_date supersedes"
        return {
            **{
                name: getattr(options, name)
                for name in (*as_named.split(), "unset", "keep", "seen")
            },
            "note_to_objectors": options.note_to_objectors,
            "use_constraints": options.constraint + checks or None,
            "near_miss_escalates": options.near_miss,
            "conditions": options.conditions and read_json(options.conditions),
        }
