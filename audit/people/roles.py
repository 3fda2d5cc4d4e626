"""The roles that a participant can hold in a workspace."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class Role(models.TextChoices):
    WORKER = "worker", _("Worker")
    REVIEWER = "reviewer", _("Reviewer")
    ESCALATION = "escalation", _("Quality lead")
    AUDITOR = "auditor", _("Auditor")
    ADMIN = "admin", _("Admin")
    AGENT = "agent", _("Agent")
    CAPTURE = "capture", _("Capture")
    RELAY = "relay", _("Relay")
    RECORDS = "records", _("Records")

    @property
    def permission(self) -> str:
        return f"audit.{self.value}"


HUMAN_ONLY = frozenset({Role.WORKER, Role.REVIEWER, Role.ESCALATION, Role.ADMIN})

# Those who may read fragments and the chain without going through the gate.
READERS = (Role.REVIEWER, Role.AUDITOR)
# Those who may list the titles and conditions of what is in use.
LISTERS = tuple(role for role in Role if role is not Role.RECORDS)
# Those who may see every member and every key, and so who is a worker.
MEMBER_READERS = (Role.ADMIN, Role.AUDITOR)
# Those whose votes and decisions release guidance.
DECIDERS = frozenset({Role.REVIEWER, Role.ESCALATION})


class Channel(models.TextChoices):
    """The door that an actor came through."""

    CONSOLE = "console", _("console")
    COMMAND_LINE = "command_line", _("command line")
    API = "api", _("REST API")
    MCP = "mcp", _("MCP")
    PYTHON = "python", _("Python API")
