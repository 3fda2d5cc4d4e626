"""`metis topic`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from fragments.discovery import questions
from metis_site.insight import topics


class Command(commands.Command):
    help = "See where to ask: the topics most worth a question, each with its evidence."

    def add_arguments(self, parser: ArgumentParser) -> None:
        listing = self.add_verb(parser, "list", self.list)
        listing.add_argument("--dismissed", action="store_true", help="those taken off the list")
        ask = self.add_verb(parser, "ask", self.ask, "topic_id")
        ask.add_argument("--text", help="default: the topic's draft")
        dismiss = self.add_verb(parser, "dismiss", self.dismiss, "topic_id")
        dismiss.add_argument("--reason", required=True)
        self.add_verb(parser, "restore", self.restore, "topic_id")

    def list(self, options: Namespace) -> None:
        """List the topics, most worthwhile first."""
        found = self.call(topics.list_topics)
        rows = (
            [t.topic_id, t.question_id, t.title, t.dismissed_because or t.evidence] for t in found
        )
        headings = ["id", "asked", "topic", "reason" if options.dismissed else "evidence"]
        self.show(found, commands.as_table(headings, rows, "There are none."))

    def ask(self, options: Namespace) -> None:
        """Ask the crew about a topic."""
        topic = self.call(topics.show_topic)
        asked = questions.ask_question(
            self.operator(),
            text=options.text or topic.question,
            context=topic.context,
            topic_id=topic.topic_id,
            pattern_id=topic.pattern_id,
        )
        said = f"{asked.question_id} is open: {commands.as_cell(asked.text)}"
        self.show(asked, f"{said}\n{asked.warning or ''}".strip())

    def dismiss(self, options: Namespace) -> None:
        """Take a topic off the list."""
        topic = self.call(topics.dismiss_topic)
        self.show(topic, f"{topic.topic_id} is dismissed.")

    def restore(self, options: Namespace) -> None:
        """Put a dismissed topic back."""
        topic = self.call(topics.restore_topic)
        self.show(topic, f"{topic.topic_id} is on the list.")
