"""A worker who has something on every page, and the paths of those pages."""

from urllib.parse import urlsplit

from audit.people import invitations, members, workspaces
from fragments import assets, memory
from fragments.discovery import interviews
from fragments.interviewing import script
from fragments.lifecycle import colleagues
from fragments.models import Asset, Interview, InterviewDraft, Procedure, Question, Whisper
from review.sharing import shares
from review.sharing.models import Share
from tests.discovery import scene
from tests.plant import ACCOUNT, PUMP

HOT = {"environmental_conditions": {"temperature": {"min": "60.5", "below": 80, "unit": "°C"}}}


def signed_in(plant):
    worker, here = plant.worker, {"equipment_family": "centrifugal_pump"}
    assets.save_assets(plant.quality, assets=[{"equipment_id": "P-7", **here}])
    memory.save_memory(
        plant.operator, store="procedural", source="SOP-70", content="Prime it.", context=here
    )
    ref = plant.in_use(context=PUMP | HOT)
    colleagues.let_colleagues_read(worker, fragment_id=ref, words=[ACCOUNT], by_name=False)
    for other in ("wsp_south", "wsp_east"):
        workspaces.create_workspace(workspace_id=other)
        offered = shares.offer_share(plant.quality, fragment_id=ref, to=other)
    shares.agree_share(worker, share_id=offered.share_id)
    plant.contest(worker, plant.in_use("Vent it twice.", worker="human:colleague"))
    plant.vote(plant.quality, plant.capture("Tap the gauge."), "re_elicit")
    plant.observe("Feel the housing.")
    scene.choose_lathes(worker)
    scene.ask(plant, text=None, context=None, pattern_id=scene.pattern(plant))
    told = interviews.start(worker).interview_id
    while name := interviews.show(worker, interview_id=told).next_question:
        words = "K7_sensory" if name == script.KIND.name else "A thin whine."
        interviews.answer(worker, interview_id=told, question=name, words=words)
    interviews.finish(worker, interview_id=told)
    interviews.start(worker)
    own, begun = plant.fragment(ref).pk, Interview.objects.latest("pk").pk
    paths = [
        *("questions", "offer", "in-use", "objections", "erase", "machines", "badge", "notices"),
        "interviews/new",
        *(f"fragments/{own}/{page}" for page in ("colleagues", "contest", "withdraw", "erase")),
        *(f"whispers/{one.pk}" for one in Whisper.objects.filter(state="waiting")),
        *(f"shares/{one.pk}" for one in Share.objects.all()),
        f"questions/{Question.objects.get().pk}",
        f"machines/{Asset.objects.get().pk}",
        f"procedures/{Procedure.objects.get().pk}",
        f"interviews/{begun}",
        f"interviews/{begun}/erase",
        f"drafts/{InterviewDraft.objects.get().pk}",
    ]
    return ["/my/", *(f"/my/{path}/" for path in paths), "/accounts/password_change/"]


def signed_out(plant):
    members.add_member(plant.operator, uri="human:new", roles=["worker"])
    link = urlsplit(invitations.invite(plant.admin, uri="human:new").url).path
    passwords = ["login", "password_reset", "password_reset/done", "reset/a/b", "reset/done"]
    return [link, "/join/", "/tablet/enrol/", *(f"/accounts/{path}/" for path in passwords)]
