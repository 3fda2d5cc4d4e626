"""`metis embeddings`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from fragments.stores import embeddings, vectors


class Command(commands.Command):
    help = "Install or remove the model with which Metis searches by meaning."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "install", self.install).add_argument(
            "model",
            nargs="?",
            default=embeddings.DEFAULT,
            metavar="MODEL | FOLDER",
            help=f"on the Hugging Face Hub, or on this machine (default: {embeddings.DEFAULT})",
        )
        self.add_verb(parser, "status", self.status)
        self.add_verb(parser, "remove", self.remove)

    def install(self, options: Namespace) -> None:
        """Install a model, and make its vectors. If you interrupt that, the sweep finishes it."""
        embeddings.install(options.model)
        vectors.forget_other_models()
        vectors.make_waiting(self.progress("sections have their vectors"))
        self.status(options)

    def status(self, options: Namespace) -> None:
        """Say which model is in use, and how many sections await their vectors."""
        now = vectors.status()
        if not now.model:
            self.show(now, "No model is installed, so Metis searches by words alone.")
            return
        said = f"Model: {now.model}\nSections with a vector: {now.sections - now.waiting:,}"
        rest = f". The sweep makes the other {now.waiting:,}." if now.waiting else ", which is all."
        self.show(now, said + rest)
        if not now.works:
            self.fail("The model does not load, so words alone are used; install it again.")

    def remove(self, options: Namespace) -> None:
        """Delete the model and every vector."""
        embeddings.uninstall()
        vectors.forget_other_models()
        self.status(options)
