"""Access tokens on REST and remote MCP, against a provider on loopback."""

import asyncio
import hmac
import json
import time
from types import SimpleNamespace

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from jwt.utils import base64url_encode

from audit.chain.verification import verify_chain
from audit.models import TokenSubject
from audit.people import callers, keys, members, subjects
from audit.refusals import Conflict, NotAllowed
from metis_site.accounts.signon import access_tokens
from metis_site.config import signon
from tests.deployment.token_provider import private_key, public_jwk, token_provider
from tests.plant import AT_THE_PUMP, Plant, sql

REST = "https://metis.example.org/v1"
MAP_A_SIGNED_IN_REVIEWER = """
import metis_site
metis_site.setup()
from allauth.socialaccount.models import SocialAccount
from audit.people import members, subjects, workspaces
from audit.people.actors import Actor
plant, uri = workspaces.find_workspace(), "human:signed-in"
members.add_member(Actor.operator(plant), uri=uri, roles=["reviewer"])
person = Actor.named(plant, uri).participant
SocialAccount.objects.create(user=person, provider=subjects.site_issuer(), uid="theirs")
subjects.map_subject(Actor.named(plant, "human:demo-admin"), subject="theirs", uri=uri)
"""


@pytest.fixture
def provider(plant, settings, monkeypatch):
    with token_provider() as provider:
        settings.METIS_OIDC = {"provider_id": provider.url}
        settings.METIS_BASE_URL = REST.removesuffix("/v1")
        monkeypatch.setattr(callers, "TOKEN_CHECKS", [access_tokens.subject_of])
        access_tokens._for_issuer.cache_clear()
        subjects.map_subject(plant.admin, subject="line-3", uri="agent:line")
        yield provider


@pytest.fixture
def wait(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: clock.now, now=0)
    for module in (access_tokens, jwt.jwks_client, jwt.jwk_set_cache, jwt.api_jwk):
        monkeypatch.setattr(module, "time", clock)
    return lambda seconds: setattr(clock, "now", clock.now + seconds)


def get(token, path="/v1/me"):
    return Client(headers={"Authorization": f"Bearer {token}"}).get(path)


def forged(header, claims, secret=None):
    signed = b".".join(base64url_encode(json.dumps(part).encode()) for part in (header, claims))
    signature = hmac.digest(secret, signed, "sha256") if secret else b""
    return (signed + b"." + base64url_encode(signature)).decode()


def test_a_token_acts_as_its_member_with_only_the_roles_that_metis_gives(plant, provider, settings):
    settings.METIS_OIDC_AUDIENCE = "api://metis"
    for token in (
        provider.token(REST, roles=["admin"], scope="reviewer"),
        provider.token(["another", REST], key="ec"),
        provider.token("api://metis", header={"kid": None, "typ": "JWT"}),
        jwt.encode(provider.claims(REST), private_key("rsa"), "PS256", {"kid": "rsa"}),
        keys.create_key(plant.admin, uri="agent:line").key,
    ):
        me = get(token).json()
        assert (me["uri"], me["workspaces"][0]["your_roles"]) == ("agent:line", ["agent"])
        assert get(token, "/v1/workspaces/wsp_test/members").status_code == 403
    assert provider.asked.count("/keys") == 1


@pytest.mark.filterwarnings("ignore::jwt.warnings.InsecureKeyLengthWarning")
def test_an_unsound_token_is_refused_with_its_cause_and_a_challenge(provider):
    claims, sound = provider.claims(REST), provider.token(REST)
    pem = (
        private_key("rsa")
        .public_key()
        .public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    )
    offered = {"kid": "rsa", "jwk": public_jwk("rsa-2"), "jku": f"{provider.url}/offered"}
    swapped = provider.token(REST, sub="another").rpartition(".")[0] + sound[sound.rindex(".") :]
    for token, cause in (
        (provider.token(REST, exp=time.time() - 60), "expired"),
        (provider.token(REST, nbf=time.time() + 600), "not valid yet"),
        (provider.token(REST, iss=f"{provider.url}/other"), "another issuer"),
        (provider.token("metis"), "another audience"),
        (provider.token(REST.replace("v1", "mcp")), "another audience"),
        *((provider.token(REST, **{claim: None}), "lacks") for claim in ("exp", "sub", "iss")),
        (provider.token(None), "lacks"),
        (provider.token(REST, at_hash="x"), "another kind"),
        (provider.token(REST, header={"typ": "logout+jwt"}), "another kind"),
        (provider.token(REST, cnf={"jkt": "x"}), "bound to its sender"),
        (forged({"alg": "none"}, claims), "public-key"),
        (forged({"alg": "HS256", "kid": "rsa"}, claims, pem), "public-key"),
        (forged({"alg": ["RS256"]}, claims), "public-key"),
        (forged({"alg": "RS256", "kid": "rsa"}, claims), "not signed by"),
        (provider.token(REST, key="ec", header={"kid": "rsa"}), "not signed by"),
        (provider.token(REST, key="rsa-2", header=offered), "not signed by"),
        (provider.token(REST, key="short"), "not signed by"),
        (swapped, "not signed by"),
        (provider.token(REST, sub=7), "well-formed"),
        (provider.token(REST, exp=[1]), "well-formed"),
        (provider.token(REST, exp=float("inf")), "well-formed"),
        (base64url_encode(b"[" * 9_000).decode() + ".e30.", "well-formed"),
        ("opaque-é", "well-formed"),
        ("a" * 20_000, "characters long"),
    ):
        refused = get(token)
        assert (refused.status_code, cause in refused.json()["detail"]) == (401, True), refused.text
        assert refused["WWW-Authenticate"] == (
            'Bearer error="invalid_token", resource_metadata='
            '"https://metis.example.org/.well-known/oauth-protected-resource/v1"'
        )
    assert "/offered" not in provider.asked


def test_a_new_key_is_fetched_and_a_withdrawn_one_stops_working(provider, wait):
    old, new = provider.token(REST), provider.token(REST, key="ec-2")
    assert [get(token).status_code for token in (old, new, new, new)] == [200, 401, 401, 401]
    assert provider.asked.count("/keys") == 1
    provider.key_names = ["rsa", "ec-2"]
    wait(access_tokens.BETWEEN_FETCHES_SECONDS)
    assert get(new).status_code == 200
    provider.key_names = ["ec-2"]
    wait(access_tokens.FRESH_SECONDS + 1)
    assert [get(token).status_code for token in (old, new)] == [401, 200]


def test_tokens_outlast_a_short_outage_of_the_provider_and_keys_any(plant, provider, wait):
    token, key = provider.token(REST), keys.create_key(plant.admin, uri="agent:line").key
    get(token)
    provider.is_down = True
    wait(access_tokens.FRESH_SECONDS + 1)
    assert get(token).status_code == 200
    wait(access_tokens.USABLE_SECONDS)
    assert [get(one).status_code for one in (token, key)] == [503, 200]


def test_a_provider_that_is_down_is_not_asked_again_for_each_token(provider, wait):
    token, provider.is_down = provider.token(REST), True
    assert [get(token).status_code for _ in range(5)] == [503] * 5
    assert len(provider.asked) == 1


def test_the_issuer_is_as_discovery_spells_it_and_never_another(provider, wait):
    provider.issuer = f"{provider.url}/other"
    assert get(provider.token(REST)).status_code == 503
    provider.issuer = f"{provider.url}/"
    wait(access_tokens.BETWEEN_FETCHES_SECONDS)
    assert get(provider.token(REST)).status_code == 200


def test_an_admin_cannot_map_a_subject_of_their_choice_to_a_person(plant, provider, monkeypatch):
    signed_in = [lambda person, subject: (person.uri, subject) == ("human:quality", "theirs")]
    monkeypatch.setattr(subjects, "SIGNS_IN_AS", signed_in)
    for uri in ("human:quality", "human:lead", "human:worker", "human:admin"):
        with pytest.raises(NotAllowed, match="can vote in their name"):
            subjects.map_subject(plant.admin, subject="the-admins-own", uri=uri)
    with pytest.raises(NotAllowed, match="needs the admin role"):
        subjects.map_subject(plant.quality, subject="theirs", uri="human:quality")
    subjects.map_subject(plant.admin, subject="theirs", uri="human:quality")
    subjects.map_subject(plant.operator, subject="paired", uri="human:lead")
    assert get(provider.token(REST, sub="theirs")).json()["uri"] == "human:quality"
    assert get(provider.token(REST, sub="the-admins-own")).status_code == 403


def test_a_mapping_opens_one_workspace_and_a_subject_is_one_member(provider):
    other, token = Plant("wsp_other"), provider.token(REST)
    assert get(token, "/v1/workspaces/wsp_other/memory").status_code == 404
    with pytest.raises(Conflict, match="another member"):
        subjects.map_subject(other.admin, subject="line-3", uri="service:relay")
    subjects.map_subject(other.admin, subject="line-3", uri="agent:line")
    assert get(token, "/v1/workspaces/wsp_other/memory").status_code == 200


@pytest.mark.both_databases
def test_a_mapping_is_on_record_and_ends_for_good(plant, provider):
    token = provider.token(REST)
    subjects.unmap_subject(plant.admin, subject="line-3")
    assert get(token).status_code == 403
    subjects.map_subject(plant.admin, subject="line-3", uri="agent:line")
    members.set_member(plant.admin, uri="agent:line", roles=["capture"])
    assert get(token).status_code == 200
    members.remove_member(plant.admin, uri="agent:line")
    plant.add("agent:line", "agent")
    assert get(token).status_code == 403
    assert [entry.sender for entry in plant.entries("subject.unmapped")] == ["human:admin"] * 2
    assert ("line-3" in plant.chain_text(), verify_chain(plant.auditor).errors) == (False, [])


def test_a_mapping_that_was_changed_with_sql_admits_nobody(plant, provider):
    sql("UPDATE audit_tokensubject SET participant_id = %s", plant.quality.participant.pk)
    assert get(provider.token(REST)).status_code == 403


def test_an_admin_maps_and_unmaps_in_the_console(plant, provider, as_):
    console, token = as_(plant.admin), provider.token(REST, sub="new")
    typed = {"workspace": "wsp_test", "subject": "new", "uri": "human:quality"}
    assert "can vote" in console.post("/admin/audit/tokensubject/add/", typed).text
    console.post("/admin/audit/tokensubject/add/", typed | {"uri": "service:capture"})
    assert get(token).json()["uri"] == "service:capture"
    console.post(f"/admin/audit/tokensubject/{TokenSubject.objects.last().pk}/change/")
    assert get(token).status_code == 403


def test_the_client_id_cannot_be_the_audience(monkeypatch):
    monkeypatch.setenv("METIS_OIDC_CLIENT_ID", "metis")
    monkeypatch.setenv("METIS_OIDC_AUDIENCE", "metis")
    with pytest.raises(ImproperlyConfigured, match="ID tokens would pass"):
        signon.audience()


@pytest.mark.after_the_demo
def test_the_official_client_finds_the_provider_from_a_401_and_calls_a_tool(site):
    from mcp import Client
    from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider
    from mcp.client.streamable_http import streamable_http_client

    class Storage:
        async def get_tokens(self, *_):
            return None

        get_client_info = set_tokens = set_client_info = get_tokens

    async def ask(url, issuer):
        auth = ClientCredentialsOAuthProvider(url, Storage(), "line-3", "secret", issuer=issuer)
        async with (
            httpx2.AsyncClient(auth=auth, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            return await client.call_tool("retrieve_guidance", {"context": AT_THE_PUMP})

    def status(subject):
        token = provider.token(f"{server['url']}/v1", sub=subject)
        headers = {"Authorization": f"Bearer {token}"}
        return http.get(f"{server['url']}/v1/me", headers=headers).status_code

    with token_provider() as provider:
        site.env |= {"METIS_OIDC_ISSUER": provider.url, "METIS_OIDC_SCOPE": "metis"}
        site.env |= {"METIS_OIDC_CLIENT_ID": "console", "METIS_OIDC_CLIENT_SECRET": "secret"}
        site.run("migrate")
        site.run("member", "add", "agent:line-3", "--role", "agent")
        site.run("subject", "map", "line-3", "agent:line-3")
        with site.serving() as server, httpx2.Client(trust_env=False, timeout=60) as http:
            url = f"{server['url']}/mcp"
            where = f"{server['url']}/.well-known/oauth-protected-resource/mcp"
            challenge = http.post(url).headers["WWW-Authenticate"]
            assert challenge == f'Bearer resource_metadata="{where}", scope="metis"'
            assert http.get(where).json()["authorization_servers"] == [provider.url]
            assert asyncio.run(ask(url, provider.url)).structured_content["guidance"]
            site.run("subject", "unmap", "line-3")
            assert status("line-3") == 403
            assert site.python(MAP_A_SIGNED_IN_REVIEWER, forks=True).stderr == ""
            assert status("theirs") == 200
            site.run("signon", "unlink", "human:signed-in")
            assert status("theirs") == 403
