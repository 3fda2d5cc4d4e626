"""Creating and finding workspaces, and which one the command line means."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from django.conf import settings
from django.db import IntegrityError
from django.db.models import Exists, OuterRef, QuerySet
from pydantic import AfterValidator

from audit import events
from audit.chain import checkpoints, ledger
from audit.chain.models import Change
from audit.chain.recording import recording
from audit.db import prepared
from audit.doors import files
from audit.doors.arguments import Id, Name
from audit.doors.verbs import verb
from audit.people.actors import Actor
from audit.people.models import Policy, Workspace
from audit.people.policy import settings_of
from audit.refusals import Conflict, NotFound, quoted

DEMO_ACCOUNTS = "human:demo-"  # only a workspace that `metis demo` made up has such members

# As the chain labels them. Agents never leave a workspace with one of the first kind unasked.
_GOVERNING = ("fragments.fragment", "retrieval.stop", "retrieval.riskfloor")
_LOADED = ("fragments.asset", "fragments.memoryitem")


def _file_safe(text: str) -> str:
    """The id names the ledger file and sits in URLs."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", text):
        raise ValueError(f"is {quoted(text)}; use letters and digits, with . _ or - between them.")
    return text


@verb
def create_workspace(
    *, workspace_id: Annotated[Id, AfterValidator(_file_safe)], name: Name | None = None
) -> Workspace:
    """Start a workspace, with its chain and the default policy."""
    taken = Conflict(f"The workspace {workspace_id} exists already; choose another id.")
    if Workspace.objects.filter(pk__iexact=workspace_id).exists():
        raise taken
    if (leftover := ledger.path_for(workspace_id)).exists():
        raise Conflict(f"An earlier workspace left the ledger {leftover}; choose another id.")
    checkpoints.ensure_key()
    workspace = Workspace(id=workspace_id, name=name or workspace_id)
    try:
        with recording(Actor.operator(workspace), founding=True) as record:
            workspace.save(force_insert=True)
            record.event(
                events.WORKSPACE_CREATED,
                policy=settings_of(Policy.objects.create(workspace=workspace)),
            )
    except IntegrityError:
        raise taken from None
    return workspace


@verb
def find_workspace(*, workspace: Id | None = None) -> Workspace:
    """The workspace named, or else the active one, or else the only one."""
    workspace = workspace or _remembered()[0]
    found: list[Workspace] = _named(workspace) if workspace else list(Workspace.objects.all()[:2])
    match found:
        case [only]:
            return only
        case [] if workspace:
            raise NotFound(
                f"There is no workspace {quoted(workspace)}; see `metis workspace list`."
            )
        case []:
            raise NotFound("There is no workspace; run `metis workspace create` or `metis demo`.")
        case _:
            raise NotFound("No workspace is active; name one, or run `metis workspace use ID`.")


def find_agents_workspace() -> Workspace:
    """The one that `metis mcp` serves. A new or made-up workspace has none of the plant's stops."""
    return find_workspace(workspace=_kept_for_agents())


def make_active(workspace: Workspace, *, for_agents_too: bool = False) -> None:
    for_agents = workspace.pk if for_agents_too else _remembered()[1] or _first_with(_GOVERNING)
    files.write_whole(_active_file(), f"{workspace.pk}\n{for_agents or ''}".encode())


def standing(active: Workspace) -> str:
    said = f"{active.pk} is now the active workspace."
    if (served := _kept_for_agents()) in (None, active.pk):
        return said
    return f"{said} `metis mcp` keeps to {served}, until you run `metis workspace use {active.pk}`."


def _kept_for_agents() -> str | None:
    """The one that was chosen for them, or else the real one that has most to tell them."""
    chosen = _remembered()[1]
    return chosen or _first_with(_GOVERNING) or _first_with(_LOADED) or _real().first()


def _first_with(models: Sequence[str]) -> str | None:
    """The active workspace comes first, since an upgraded site's agents have been using it."""
    rows = Change.objects.filter(workspace=OuterRef("pk"), model__in=models)
    ids = _real().filter(Exists(rows))
    return ids.filter(pk=_remembered()[0]).first() or ids.first()


def _real() -> "QuerySet[Workspace, str]":
    real = Workspace.objects.exclude(membership__participant__uri__startswith=DEMO_ACCOUNTS)
    return real.filter(entry__seq=0).order_by("entry__pk").values_list("pk", flat=True)


def _remembered() -> tuple[str, str]:
    """The file has the active workspace and, on a second line, the one for local agents."""
    stored = files.read_whole(_active_file()).decode() if _active_file().exists() else ""
    active, _, for_agents = stored.strip().partition("\n")
    return active.strip(), for_agents


@prepared.select
def _named(workspace_id: str) -> QuerySet[Workspace]:
    return Workspace.objects.filter(pk=workspace_id)


def _active_file() -> Path:
    return Path(settings.METIS_HOME) / "active_workspace"
