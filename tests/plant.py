"""One workspace with a cast of every role, and shorthand for the verbs that tests lean on."""

from django.db import connection

from audit.chain import ledger, triggers
from audit.models import Entry
from audit.people import members, workspaces
from audit.people.actors import Actor
from fragments import answering, capture
from fragments.models import Fragment
from metis_site.notifications.models import Delivery, Kind
from retrieval import broker, deciding, floors, outcomes, stops
from review import contests, voting
from review.sharing import shares

PASSWORD = "only for tests"
ACCOUNT = "Ease off when the pump sounds dull."
PUMP = {"equipment_family": "centrifugal_pump", "operating_mode": "high_load"}
AT_THE_PUMP = {**PUMP, "risk_class": "low"}

CAST = {
    "worker": ("human:worker", "worker"),
    "colleague": ("human:colleague", "worker"),
    "quality": ("human:quality", "reviewer"),
    "process": ("human:process", "reviewer"),
    "safety": ("human:safety", "reviewer"),
    "lead": ("human:lead", "escalation"),
    "auditor": ("human:auditor", "auditor"),
    "admin": ("human:admin", "admin"),
    "agent": ("agent:line", "agent"),
    "sensor": ("service:capture", "capture"),
    "relay": ("service:relay", "relay"),
}


class Plant:
    def __init__(self, workspace_id="wsp_test"):
        self.workspace = workspaces.create_workspace(workspace_id=workspace_id)
        self.operator = Actor.operator(self.workspace)
        self.local = Actor.local_agent(self.workspace)
        for name, (uri, role) in CAST.items():
            setattr(self, name, self.add(uri, role))
        self._observed = 0

    def add(self, uri, *roles):
        email = f"{uri.partition(':')[2]}@example.org" if uri.startswith("human:") else None
        members.add_member(self.operator, uri=uri, roles=roles, email=email)
        Delivery.objects.filter(kind=Kind.WELCOME).delete()  # a scene starts with no mail
        return Actor.named(self.workspace, uri)

    def observe(self, account=ACCOUNT, context=PUMP, worker="human:worker", **more):
        self._observed += 1
        more.setdefault("observation_id", f"OBS-{self._observed}")
        return capture.submit_observation(
            self.local, work_as_done=account, context=context, worker=worker, **more
        )

    def answer(self, asked, response="confirm", consent="granted", **more):
        worker = Actor.named(self.workspace, asked.worker)
        return answering.answer_whisper(
            worker, whisper_id=asked.whisper_id, response=response, consent=consent, **more
        )

    def capture(self, account=ACCOUNT, context=PUMP, **more):
        return self.answer(self.observe(account, context, **more)).fragment_id

    def vote(self, reviewer, ref, outcome="promoted_to_advisory", **terms):
        return voting.cast(reviewer, fragment_id=ref, outcome=outcome, summary="Seen.", **terms)

    def promote(self, ref, outcome="promoted_to_advisory", **terms):
        if outcome == "promoted_to_controlled":
            terms.setdefault("change_control", "CC-1")
        self.vote(self.quality, ref, outcome, **terms)
        assert self.vote(self.process, ref, outcome).decided
        return ref

    def in_use(self, account=ACCOUNT, context=PUMP, worker="human:worker", **terms):
        return self.promote(self.capture(account, context, worker=worker), **terms)

    def share(self, ref, other):
        """Offers and agrees. The result's `fragment_id` is the copy."""
        offered = shares.offer_share(self.quality, fragment_id=ref, to=other.workspace.pk)
        return shares.agree_share(self.worker, share_id=offered.share_id)

    def contest(self, actor, ref, action="challenge", **more):
        return contests.contest_fragment(
            actor, fragment_id=ref, action=action, rationale="The impeller changed.", **more
        )

    def ask(self, context=AT_THE_PUMP, role=None, **changes):
        return broker.retrieve_guidance(self.agent, context={**context, **changes}, role=role)

    def brief(self, context=AT_THE_PUMP, task="Inspect it", **more):
        return broker.agent_memory_context(self.agent, task=task, context=context, **more)

    def decide(self, answer, outcome=None, rationale="I looked.", **more):
        task_id = getattr(answer, "escalation_task_id", answer)
        return deciding.decide(
            self.lead, task_id=task_id, outcome=outcome, rationale=rationale, **more
        )

    def stop(self, where, reason="The casing is cracked.", by=None, **more):
        scope = {"equipment_id": where} if isinstance(where, str) else {"context": where}
        return stops.place_stop(by or self.lead, **scope, reason=reason, **more).stop_id

    def lift(self, stop_id):
        return stops.lift_stop(self.lead, stop_id=stop_id, reason="It is mended.")

    def floor(self, conditions, at_least="high"):
        return floors.add_floor(self.quality, conditions=conditions, at_least=at_least).floor_id

    def report(self, ref, outcome, note=None, **changes):
        seq = self.ask(**changes).recorded_at_seq
        return outcomes.report_outcome(
            self.agent, recorded_at_seq=seq, fragment_id=ref, outcome=outcome, note=note
        )

    def served(self, context=AT_THE_PUMP, **changes):
        return [item.fragment_id for item in self.ask(context, **changes).guidance]

    def reasons(self, context=AT_THE_PUMP, **changes):
        return {item.fragment_id: item.reason for item in self.ask(context, **changes).withheld}

    def waiting(self, worker="human:worker"):
        return capture.list_pending_whispers(self.relay, worker=worker)

    def fragment(self, ref):
        return Fragment.with_ref(self.workspace.pk, ref).get()

    def entries(self, action=None):
        entries = Entry.objects.filter(workspace=self.workspace).order_by("seq")
        return list(entries.filter(action=action) if action else entries)

    def chain_text(self):
        return b"".join(map(ledger.line_for, self.entries())).decode()


class OtherPlant(Plant):
    """The same cast, played by other people."""

    def __init__(self, workspace_id="wsp_south"):
        super().__init__(workspace_id)

    def add(self, uri, *roles):
        return super().add(uri.replace(":", f":{self.workspace.pk[4:]}-"), *roles)


def tables_holding(words):
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            if any(words in str(row) for row in cursor.fetchall()):
                found.add(table)
    return found


def sql(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values)


def drop_triggers():
    for table in triggers.TABLES:
        if connection.vendor == "sqlite":
            sql(f"DROP TRIGGER IF EXISTS {table}_no_update")
            sql(f"DROP TRIGGER IF EXISTS {table}_no_delete")
        else:
            sql(f"DROP TRIGGER IF EXISTS {table}_append_only ON {table}")
