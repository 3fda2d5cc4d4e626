"""Starts Python programs quickly, by forking a process that has already imported the libraries.

Importing Django, pydantic and MCP is most of the cost of starting `metis`. The server imports
nothing of Metis and reads no settings, so each program still does that for itself, in a process
of its own with its own environment.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache

LIBRARIES = """
    a2wsgi celery.app.base celery.bin.celery chap_coordinator django.contrib.admin
    django.core.management django.db.migrations.executor django.db.models environ
    mcp.server pint psycopg pydantic.main redis requests sqlite3 uvicorn yaml
"""
_READ_BY_THE_INTERPRETER = ("PYTHON", "LC_", "LANG", "LD_", "DYLD_")
_one_request_at_a_time = threading.Lock()


def with_deep_stack(function):
    """Half of a 1 MB block is left for the calls that it makes; `deep_stack.py` says why."""
    function.__code__ = function.__code__.replace(co_stacksize=2**16 + 1)
    return function


class Process:
    """Runs Python on a script, `-m MODULE` or `-c SOURCE`, with part of Popen's interface."""

    def __init__(self, command, *, env, cwd, stdin, stdout, stderr, start_new_session=False):
        self.args, self.returncode = [*map(str, command)], None
        self._channel, theirs = socket.socketpair()
        with theirs, _one_request_at_a_time:
            files = [file.fileno() for file in (theirs, stdin, stdout, stderr)]
            socket.send_fds(_server(_interpreter_settings(env)), [b"."], files)
        request = {"words": self.args[1:], "env": env, "cwd": cwd, "setsid": start_new_session}
        self._channel.sendall(json.dumps(request, default=str).encode() + b"\n")
        self.pid = self._hear()

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._channel], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            self.returncode = self._hear()
            self._channel.close()
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _hear(self):
        number = self._channel.recv(4, socket.MSG_WAITALL)
        assert number, "the fork server has stopped"
        return int.from_bytes(number, signed=True)


def _interpreter_settings(env):
    """A fork cannot change these, so there is a server for each combination of them."""
    names = {name for name in env if name.startswith(_READ_BY_THE_INTERPRETER)} - {"PYTHONPATH"}
    return frozenset((name, env[name]) for name in names)


@cache
def _server(settings):
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-P", __file__]
        server = subprocess.Popen(command, env=dict(settings), stdin=theirs)
    atexit.register(lambda: (ours.shutdown(socket.SHUT_RDWR), server.wait()))
    return ours


def _serve():
    """Returns only in a child, with what that child is to run."""
    requests = socket.socket(fileno=os.dup(0))
    while files := socket.recv_fds(requests, 1, 4)[1]:
        if os.fork() == 0:
            requests.close()
            return _fork_and_watch(*files)
        for file in files:
            os.close(file)
        _reap()
    _reap()
    return sys.exit()


def _reap():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _fork_and_watch(channel, *streams):
    """Returns in the child. The parent stays behind to report the child's id and exit status."""
    with socket.socket(fileno=channel) as caller, caller.makefile() as heard:
        request = json.loads(heard.readline())
        if (child := os.fork()) == 0:
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
                os.close(stream)
            return request
        for stream in streams:
            os.close(stream)
        caller.sendall(child.to_bytes(4, signed=True))
        caller.sendall(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]).to_bytes(4, signed=True))
    return os._exit(0)


@with_deep_stack
def _run(words, env, cwd, setsid):
    if setsid:
        os.setsid()
    os.chdir(cwd)
    os.environ.update(env)
    # Python's own objects remember what kind of file each stream was when the server started.
    sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    if words[0] == "-c":
        sys.argv[:], sys.path[:0] = ["-c", *words[2:]], [cwd]
        exec(words[1], {"__name__": "__main__"})
    elif words[0] == "-m":
        sys.argv[:], sys.path[:0] = words[1:], [cwd]
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv[:], sys.path[:0] = words, [os.path.dirname(words[0])]  # noqa: PTH120
        runpy.run_path(words[0], run_name="__main__")


def _exit(status):
    """Exit as Python does, but without taking every module apart, which is slow."""
    if status is not None and not isinstance(status, int):
        print(status, file=sys.stderr)
        status = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush(), sys.stderr.flush()
    os._exit(status or 0)


if __name__ == "__main__":
    gc.set_threshold(50_000)
    for library in LIBRARIES.split():
        importlib.import_module(library)
    gc.freeze()
    with_deep_stack(threading.Thread._bootstrap_inner)
    try:
        _run(**_serve())
    except SystemExit as stop:
        _exit(stop.code)
    _exit(0)
