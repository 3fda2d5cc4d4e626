"""Real processes on the test's own database. Forked, since a new one takes a second to start."""

import multiprocessing
from contextlib import contextmanager

from django.db import connection

FORKS = multiprocessing.get_context("fork")
TIMEOUT = 60  # only stops a hang


@contextmanager
def forked(work):
    """Run `work(say)` in a child. Yields it, and the pipe on which what it says arrives."""
    connection.close()  # or parent and child would share it
    heard, said = FORKS.Pipe(duplex=False)
    child = FORKS.Process(target=work, args=[said.send])
    with heard:
        with said:
            child.start()
        try:
            yield child, heard
        finally:
            child.kill()
            child.join()


def hear(pipe):
    assert pipe.poll(TIMEOUT), "the child said nothing"
    return pipe.recv()


def hear_the_rest(pipe):
    try:
        while True:
            yield hear(pipe)
    except EOFError:
        return
