"""Gives each test one large block of Python stack, which makes the run about a sixth quicker.

CPython 3.11 maps its stack 16 KB at a time, and unmaps a block as soon as it is left. Templates and
the ORM cross such a boundary thousands of times a second. A frame that is too large for one block
gets a larger one, and the calls below it use the rest.
"""

from _pytest import runner

from tests.forkserver import with_deep_stack


@with_deep_stack
def pytest_runtest_protocol(item, nextitem):
    return runner.pytest_runtest_protocol(item, nextitem)
