"""`metis memory`"""

from argparse import ArgumentParser, Namespace

from django.utils.text import Truncator

from audit.doors import commands
from fragments import library, memory
from fragments.conditions.sentences import summary
from fragments.stores.models import Store


class Command(commands.Command):
    help = "List the memory that agents can draw on."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "list", self.list).add_argument(
            "--store", default="tacit", help=", ".join(["tacit (the default)", *Store.values])
        )

    def list(self, options: Namespace) -> None:
        """List the tacit memory in use, or one of the plain stores."""
        if options.store != "tacit":
            items = memory.list_store(self.operator(), store=options.store)
            cells = (
                [i.source, i.revision, i.date, summary(i.context), Truncator(i.content).chars(80)]
                for i in items
            )
            columns = ["source", "revision", "date", "about", "content"]
            self.show(items, commands.as_table(columns, cells, "It is empty."))
            return
        found = library.list_tacit_memory(self.operator())
        rows = (
            [m.memory_id, m.fragment_id, m.authority_layer, m.review_due_at, m.title] for m in found
        )
        headings = ["memory", "fragment", "layer", "review date", "title"]
        self.show(found, commands.as_table(headings, rows, "No tacit memory is in use."))
