"""A site's Redis and Celery, which stop when the test ends."""

import subprocess
import sys

from tests.site import eventually, free_port, listens, program, running


class Services:
    def __init__(self, site, stack):
        self.site, self.stack, self.redis_port = site, stack, free_port()
        self.redis_server = program("redis-server")
        site.env["REDIS_URL"] = f"redis://127.0.0.1:{self.redis_port}/0"

    def redis(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.redis_port), "--save", ""]
        command = [self.redis_server, *options]
        self.stack.enter_context(running(command, cwd=self.site.home, stdout=subprocess.DEVNULL))
        eventually(lambda: listens(self.redis_port))

    def celery(self, *words):
        command = [sys.executable, "-m", "celery", "-A", "metis_site", *words]
        return self.stack.enter_context(self.site.running(command, start_new_session=True))

    def worker(self):
        return self.celery("worker", "--concurrency", "2", "--without-mingle", "--without-gossip")
