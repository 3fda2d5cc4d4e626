"""`metis question`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from audit.doors import commands
from audit.doors.files import read_json
from fragments.conditions.sentences import sentences
from fragments.discovery import crew, questions
from fragments.discovery.questions import QuestionReport
from fragments.models import Interest
from fragments.models.fragment import Attribution


class Command(commands.Command):
    help = "Ask the crew a question and read the answers, or answer one as a worker."

    def add_arguments(self, parser: ArgumentParser) -> None:
        ask = self.add_verb(parser, "ask", self.ask)
        ask.add_argument("--text", help="default: the pattern's")
        ask.add_argument("--pattern", metavar="ID")
        ask.add_argument("--enough", type=int, help=f"answers; default: {questions.ENOUGH}")
        ask.add_argument("--days", type=int, help=f"until it lapses; default: {questions.DAYS}")
        ask.add_argument("--as", dest="uri", metavar="URI", help="default: the operator")
        self.add_verb(parser, "list", self.list)
        show = self.add_verb(parser, "show", self.read)
        close = self.add_verb(parser, "close", self.close)
        close.add_argument("--erase", action="store_true", help="erase its words too")

        choose = self.add_verb(parser, "choose", self.choose)
        for name in Interest.FIELDS:
            choose.add_argument(f"--{name.replace('_', '-')}", action="append", metavar="VALUE")
        choose.add_argument("--weekly-notice", action="store_true", help="of open questions")
        waiting = self.add_verb(parser, "waiting", self.waiting)
        answer = self.add_verb(parser, "answer", self.answer)
        answer.add_argument("--account", required=True, help="the worker's own words")
        answer.add_argument("--consent", required=True, choices=["granted"])
        answer.add_argument("--attribution", choices=Attribution.values, help="default: role")
        passing = self.add_verb(parser, "pass", self.pass_on)
        for one in (ask, answer):
            one.add_argument("--context", metavar="FILE", type=Path, help="JSON conditions, or -")
        for one in (show, close, answer, passing):
            one.add_argument("id", metavar="ID")
        for one in (choose, waiting, answer, passing):
            one.add_argument("--as", dest="uri", metavar="URI", required=True, help="the worker")

    def ask(self, options: Namespace) -> None:
        """Ask the workers who have chosen that area, line or kind of machine."""
        asked = questions.ask_question(
            self.acting_as(options.uri) if options.uri else self.operator(),
            text=options.text,
            context=options.context and read_json(options.context),
            pattern_id=options.pattern,
            enough=options.enough,
            days=options.days,
        )
        self._report(asked)

    def list(self, options: Namespace) -> None:
        """List the questions, newest first."""
        found = questions.list_questions(self.operator())
        rows = ([q.question_id, q.state, f"{q.answer_count} of {q.enough}", q.text] for q in found)
        headings = ["id", "state", "answers", "question"]
        self.show(found, commands.as_table(headings, rows, "There are none."))

    def read(self, options: Namespace) -> None:
        """Show a question, with its answers."""
        self._report(questions.show_question(self.operator(), question_id=options.id))

    def close(self, options: Namespace) -> None:
        """Stop asking a question."""
        actor = self.operator()
        self._report(questions.close_question(actor, question_id=options.id, erase=options.erase))

    def choose(self, options: Namespace) -> None:
        """Choose what to be asked about, in place of any earlier choice."""
        given = {name: getattr(options, name) for name in crew.Places.model_fields}
        places = crew.choose_places(self.acting_as(options.uri), **given)
        self.show(places, commands.as_details(dict(places)))

    def waiting(self, options: Namespace) -> None:
        """List the questions that wait for you."""
        found = crew.list_my_questions(self.acting_as(options.uri))
        rows = ([one.question_id, one.lapses_at, one.text] for one in found)
        self.show(found, commands.as_table(["id", "lapses", "question"], rows, "There are none."))

    def answer(self, options: Namespace) -> None:
        """Answer a question in your own words, with consent."""
        replied = crew.answer_question(
            self.acting_as(options.uri),
            question_id=options.id,
            account=options.account,
            consent=options.consent,
            attribution=options.attribution,
            context=options.context and read_json(options.context),
        )
        self.show(replied, f"{replied.fragment_id}: {replied.note}")

    def pass_on(self, options: Namespace) -> None:
        """Take a question off your list. Nobody is told."""
        replied = crew.pass_question(self.acting_as(options.uri), question_id=options.id)
        self.show(replied, replied.note)

    def _report(self, question: QuestionReport) -> None:
        places = [place for some in question.goes_to.values() for place in some]
        facts = {
            question.question_id: question.text,
            "state": question.state.label,
            "lapses": question.lapses_at,
            "conditions": sentences(question.context),
            "for those who chose": places or "anything",
            "warning": question.warning,
            "evidence": question.pattern and question.pattern.sentence,
            "answers": f"{question.answer_count} of {question.enough}",
        }
        rows = ([a.fragment_id, a.state, a.contributor, a.account] for a in question.answers or ())
        answers = commands.as_table(["id", "state", "from", "answer"], rows, "")
        self.show(question, f"{commands.as_details(facts)}\n\n{answers}".strip())
