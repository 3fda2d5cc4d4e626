"""What the benchmark does inside Django, through `inside`. Each answers in JSON."""

import hashlib
import tracemalloc
from datetime import timedelta
from unittest.mock import patch

from django.conf import settings
from django.db import connection
from django.db.models import Count
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from audit.chain import verification
from audit.chain.models import Chain
from audit.models import Workspace
from audit.people import keys, workspaces
from audit.people.actors import Actor
from fragments.models import Fragment
from metis_site.models import Delivery
from metis_site.ops.sweep import sweep_once
from retrieval import floors
from retrieval.closures import closing
from tests.benchmarks import stocking, timing, workload
from tests.benchmarks.floor import FloorRow
from tests.console.test_access import PAGES, furnish, person, urls
from tests.plant import CAST, PASSWORD, Plant


def cast():
    """The people that `stocking` added."""
    plant = object.__new__(Plant)
    plant.workspace = Workspace.objects.get(pk=workload.WORKSPACE)
    plant.operator, plant.local = (
        Actor.operator(plant.workspace),
        Actor.local_agent(plant.workspace),
    )
    for name, (uri, _) in CAST.items():
        setattr(plant, name, Actor.named(plant.workspace, uri))
    plant._observed = stocking.BY_THE_VERBS
    return plant


def prepare():
    """Ready a copy for a run. Gives the agent's key, and each page's URL with a session for it."""
    plant = cast()
    workspaces.make_active(plant.workspace)  # furnishing adds another
    with connection.schema_editor() as editor:
        editor.create_model(FloorRow)
    first = Fragment.objects.filter(number__lte=stocking.BY_THE_VERBS)
    busiest = first.annotate(uses=Count("servings")).latest("uses")
    rows = furnish(plant, "bench") | {"fragment": busiest}
    closing.reopen_gate(plant.lead, closure_id=rows["closure"].ref, reason="Read.")
    plant.lift(rows["stop"].ref)  # or it would hold every machine whose family is not known
    readers = {name: who.split()[0] for name, (_, who) in PAGES.items() if who}
    sessions = {who: _session(person(plant, who)) for who in set(readers.values())}
    pages = {
        name: (url, sessions[readers[name]]) for name, url in urls(rows).items() if name in readers
    }
    key = keys.create_key(plant.operator, uri=plant.agent.uri).key
    assert not sweep_once().errors
    unsent = {"sent_at": None, "attempts": 1, "due_at": timezone.now() + timedelta(days=1)}
    Delivery.objects.filter(pk=rows["delivery"].pk).update(**unsent)  # or it would have no page
    return {"key": key, "pages": pages}


def _session(actor):
    actor.participant.set_password(PASSWORD)
    actor.participant.save()
    (browser := Client()).force_login(
        actor.participant, "django.contrib.auth.backends.ModelBackend"
    )
    return f"{settings.SESSION_COOKIE_NAME}={browser.cookies[settings.SESSION_COOKIE_NAME].value}"


def add_floors(number):
    reviewer = cast().quality
    for n in range(number):
        floors.add_floor(reviewer, conditions={"equipment_id": f"B-{n}"}, at_least="high")


def queries(key, context):
    """How many statements a retrieval sends, over HTTP and with its BEGIN and COMMIT."""
    agent = Client(headers={"Authorization": f"Bearer {key}", "Host": "127.0.0.1"})
    for _ in range(2):  # the first also reads the vocabulary, and notes the key's use
        with CaptureQueriesContext(connection) as sent:
            path = f"{workload.BASE}/retrieve"
            assert agent.post(path, {"context": context}, "application/json").status_code == 200
    return len(sent)


def verifying(rounds):
    """Times for reading and hashing, for the links, and for links and ledger; and peak memory."""
    chain, auditor = Chain.objects.get(pk=workload.WORKSPACE), cast().auditor

    def links():
        assert verification.links_hold(chain, since=None)

    def links_and_ledger():
        with patch.object(verification, "FULL_WALK_LIMIT", chain.length):
            checked, since = verification.verify_recent(auditor)
        assert (checked.verified, since) == (True, 0)

    times = timing.interleaved([lambda: _read_and_hash(chain), links, links_and_ledger], rounds)
    tracemalloc.start()
    links_and_ledger()
    return {"entries": chain.length, "times": times, "bytes": tracemalloc.get_traced_memory()[1]}


def _read_and_hash(chain):
    select = (
        "SELECT text, prev_hash FROM audit_entry WHERE workspace_id = %s AND seq >= %s AND seq < %s"
    )
    with connection.cursor() as cursor:
        for start in range(0, chain.length, 1_000):
            cursor.execute(select, [chain.pk, start, start + 1_000])
            for text, prev_hash in cursor.fetchall():
                hashlib.sha256((text + prev_hash).encode()).hexdigest()
