"""What would stop Metis on Windows, as far as another system can show it."""

import ast
import re

from django.utils import timezone

from tests.site import PACKAGES, ROOT

POSIX_ONLY = {"fcntl", "grp", "pty", "pwd", "readline", "resource", "syslog", "termios", "tty"}
POSIX_ONLY_ARGUMENTS = {"pass_fds", "preexec_fn"}
# Windows' strftime has no flags, and lacks these codes.
POSIX_ONLY_FORMAT = re.compile(r"%[-_^0][a-zA-Z]|%[klPs]")


def portable_nodes(node):
    """All but those under a test of `sys.platform`, which `make wheels` has mypy check."""
    if not (isinstance(node, ast.If) and "sys.platform" in ast.unparse(node.test)):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from portable_nodes(child)


def is_posix_only(node):
    match node:
        case ast.Import(names=names):
            return any(alias.name in POSIX_ONLY for alias in names)
        case ast.ImportFrom(module=module):
            return module in POSIX_ONLY
        case ast.keyword(arg=name):
            return name in POSIX_ONLY_ARGUMENTS
        case ast.Constant(value=str(text)):
            return text.startswith(("/proc/", "/dev/", "/tmp/"))
        case (
            ast.FormattedValue(format_spec=ast.AST() as spec)
            | ast.Call(func=ast.Attribute(attr="strftime"), args=[spec])
        ):
            return bool(POSIX_ONLY_FORMAT.search(ast.unparse(spec)))
    return False


def test_nothing_that_only_posix_has_is_used_without_a_test_of_the_platform():
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for package in PACKAGES
        for path in (ROOT / package).rglob("*.py")
        for node in portable_nodes(ast.parse(path.read_bytes()))
        if is_posix_only(node)
    ]
    assert found == []


def test_a_report_is_written_without_the_systems_own_encoding(site, tmp_path):
    site.run("workspace", "create", "wsp_a")
    site.env["PYTHONWARNDEFAULTENCODING"], site.forks = "1", False
    today = f"{timezone.now():%Y-%m-%d}"
    done = site.attempt("report", "--from", today, "--to", today, "--out", tmp_path / "a.html")
    warned = re.findall(r"(\S+): EncodingWarning", done.stderr)
    assert (done.returncode, [one for one in warned if "site-packages" not in one]) == (0, [])
