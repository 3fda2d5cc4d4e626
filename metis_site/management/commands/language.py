"""`metis language`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from metis_site.workers import catalogues


class Command(commands.Command):
    help = "Correct a translation of the worker's pages, or add a language."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "list", self.list)
        self.add_verb(parser, "start", self.start).add_argument("language", metavar="CODE")
        self.add_verb(parser, "compile", self.compile)

    def needs_database(self) -> bool:
        return False

    def list(self, options: Namespace) -> None:
        """List the languages, and how much of each is translated."""
        found = catalogues.coverage()
        self.show(found, _table(found))

    def start(self, options: Namespace) -> None:
        """Write the file in which to correct or add a language. It keeps what is there."""
        path = catalogues.start(options.language)
        self.show({"path": str(path)}, f"Edit {path}, and then run `metis language compile`.")

    def compile(self, options: Namespace) -> None:
        """Check the plant's files, and make them ready for the next start."""
        catalogues.compile_all()
        found = catalogues.coverage()
        self.show(found, f"{_table(found)}\nRestart Metis to use them.")


def _table(found: list[catalogues.Coverage]) -> str:
    rows = ([one.language, one.strings, one.from_the_plant, one.left_in_english] for one in found)
    return commands.as_table(["language", "strings", "from the plant", "in English"], rows, "None.")
