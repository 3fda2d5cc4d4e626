"""Hosts on one switch, as Linux network namespaces. It needs root, and iproute2.

The switch is in a new namespace too, so nothing here can reach or change the machine's own network.
"""

import ctypes
import os
import subprocess
from contextlib import ExitStack, contextmanager

from tests.site import program

_CLONE_NEWNET = 0x4000_0000
_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextmanager
def _coming_back():
    here = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    try:
        yield
    finally:
        try:
            _checked(_libc.setns(here, _CLONE_NEWNET))
        finally:
            os.close(here)


class Namespace:
    def __init__(self, stack):
        with _coming_back():
            _checked(_libc.unshare(_CLONE_NEWNET))
            self._file = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        stack.callback(os.close, self._file)
        self.path = f"/proc/{os.getpid()}/fd/{self._file}"
        self.ip("link set lo up")

    @contextmanager
    def entered(self):
        """The sockets, threads and processes that this thread makes meanwhile stay inside."""
        with _coming_back():
            _checked(_libc.setns(self._file, _CLONE_NEWNET))
            yield

    def ip(self, words):
        with self.entered():
            subprocess.run([program("ip"), *words.split()], check=True)


class Host(Namespace):
    def __init__(self, stack, switch, number):
        super().__init__(stack)
        self.address, self._switch, self._port = f"192.0.2.{number}", switch, f"port{number}"
        switch.ip(f"link add {self._port} type veth peer name eth0 netns {self.path}")
        switch.ip(f"link set {self._port} master switch up")
        self.ip(f"address add {self.address}/24 dev eth0")
        self.ip("link set eth0 up")

    @contextmanager
    def cut_off(self):
        """Its packets vanish at the switch, and no connection is closed."""
        self._switch.ip(f"link set {self._port} nomaster")
        try:
            yield
        finally:
            self._switch.ip(f"link set {self._port} master switch")


@contextmanager
def hosts(count):
    with ExitStack() as stack:
        switch = Namespace(stack)
        switch.ip("link add switch up type bridge")
        yield [Host(stack, switch, number) for number in range(1, count + 1)]
