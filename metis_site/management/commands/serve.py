"""`metis serve`"""

from argparse import ArgumentParser, Namespace

from django.conf import settings

from audit.doors import commands
from audit.refusals import InvalidInput
from metis_site.ops import background, web_server


class Command(commands.Command):
    help = "Run the site: the console, the workers' page, the REST API and remote MCP."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.handle_with(parser, self.serve)
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=1, metavar="N", help="processes")
        parser.add_argument(
            "--sweep",
            action="store_true",
            help="sweep here even with REDIS_URL set; for a host that shares no home with a worker",
        )

    def serve(self, options: Namespace) -> None:
        if options.workers < 1:
            raise InvalidInput("--workers must be 1 or more.")
        url = web_server.claim_address(options.host, options.port)
        self.show({"url": url}, f"Metis is at {url}/ (Ctrl-C stops it).")
        self.stdout.flush()
        if options.sweep and settings.CELERY_BROKER_URL:  # with no broker, every server sweeps
            background.sweep_on_a_timer()
        web_server.serve(options.host, options.port, options.workers)
