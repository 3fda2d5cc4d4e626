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
        ask.add_argument("--as", dest="actor", metavar="URI", help="default: the operator")
        self.add_verb(parser, "list", self.list)
        self.add_verb(parser, "show", self.read, "question_id")
        close = self.add_verb(parser, "close", self.close, "question_id")
        close.add_argument("--erase", action="store_true", help="erase its words too")

        choose = self.add_verb(parser, "choose", self.choose, actor="the worker")
        for name in Interest.FIELDS:
            choose.add_argument(f"--{name.replace('_', '-')}", action="append", metavar="VALUE")
        choose.add_argument("--weekly-notice", action="store_true", help="of open questions")
        self.add_verb(parser, "waiting", self.waiting, actor="the worker")
        answer = self.add_verb(parser, "answer", self.answer, "question_id", actor="the worker")
        answer.add_argument("--account", required=True, help="the worker's own words")
        answer.add_argument("--consent", required=True, choices=["granted"])
        answer.add_argument("--attribution", choices=Attribution.values, help="default: role")
        self.add_verb(parser, "pass", self.pass_on, "question_id", actor="the worker")
        for one in (ask, answer):
            one.add_argument("--context", metavar="FILE", type=Path, help="JSON conditions, or -")

    def ask(self, options: Namespace) -> None:
        """Ask the workers who have chosen that area, line or kind of machine."""
        asked = self.call(
            questions.ask_question,
            context=options.context and read_json(options.context),
            pattern_id=options.pattern,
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
        self._report(self.call(questions.show_question))

    def close(self, options: Namespace) -> None:
        """Stop asking a question."""
        self._report(self.call(questions.close_question))

    def choose(self, options: Namespace) -> None:
        """Choose what to be asked about, in place of any earlier choice."""
        places = self.call(crew.choose_places)
        self.show(places, commands.as_details(dict(places)))

    def waiting(self, options: Namespace) -> None:
        """List the questions that wait for you."""
        found = self.call(crew.list_my_questions)
        rows = ([one.question_id, one.lapses_at, one.text] for one in found)
        self.show(found, commands.as_table(["id", "lapses", "question"], rows, "There are none."))

    def answer(self, options: Namespace) -> None:
        """Answer a question in your own words, with consent."""
        replied = self.call(
            crew.answer_question, context=options.context and read_json(options.context)
        )
        self.show(replied, f"{replied.fragment_id}: {replied.note}")

    def pass_on(self, options: Namespace) -> None:
        """Take a question off your list. Nobody is told."""
        replied = self.call(crew.pass_question)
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
