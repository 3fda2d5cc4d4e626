"""`METIS_CA_FILE`, against TLS servers on loopback that a private authority vouches for."""

import json
import os
import ssl
import subprocess
import threading
from contextlib import contextmanager

import httpx2
import pytest
import trustme
from django.core.exceptions import ImproperlyConfigured
from oidc_provider_mock import app as provider_app
from werkzeug.serving import make_server

from audit.refusals import Unavailable
from fragments import model_help
from metis_site.accounts.signon import access_tokens
from metis_site.config import services
from metis_site.notifications import mail, outbox, pushing, webhooks
from metis_site.notifications.subscriptions import subscribe
from tests import postgres
from tests.deployment.test_sign_on import Visitor
from tests.fragments.test_drafting import completion
from tests.metis_site.servers import http_receiver, smtp_server
from tests.site import Site, eventually, free_port, listens, program, running

pytestmark = pytest.mark.only_on("sqlite")

PLANT, OTHER = trustme.CA(), trustme.CA()
ROOT = PLANT.cert_pem.bytes()


def serving_as(authority, name="127.0.0.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    return context


@pytest.fixture
def ca_file(tmp_path):
    (tmp_path / "plant.pem").write_bytes(ROOT)
    return tmp_path / "plant.pem"


@pytest.fixture
def trust(ca_file, monkeypatch):
    """Does what loading the settings does, until the end of the test."""

    def set_it(content=ROOT):
        ca_file.write_bytes(content)
        os.environ["METIS_CA_FILE"] = str(ca_file)
        services.private_authority()

    before = dict(os.environ)
    yield set_it
    os.environ.clear(), os.environ.update(before)


@pytest.mark.parametrize(
    ("scheme", "option"), [("smtp+tls", "tls_context"), ("smtp+ssl", "ssl_context")]
)
def test_mail(plant, settings, trust, scheme, option):
    with smtp_server(**{option: serving_as(PLANT)}) as server:
        os.environ["EMAIL_URL"] = f"{scheme}://127.0.0.1:{server.port}"
        for name, value in services.mail_server().items():
            setattr(settings, name, value)
        plant.observe()
        assert (mail.send_due(), server.handler.messages) == (0, [])
        trust()
        outbox.retry_failures(plant.admin)
        assert mail.send_due()
        assert server.handler.to("worker")


def test_webhooks(plant, trust):
    with http_receiver(serving_as(PLANT)) as receiver:
        webhooks.add_webhook(plant.operator, url=receiver.url)
        plant.ask(risk_class="critical")
        assert (webhooks.post_due(), receiver.calls) == (0, [])
        trust()
        outbox.retry_failures(plant.admin)
        assert (webhooks.post_due(), len(receiver.calls)) == (1, 1)


def test_notice_services(plant, settings, trust):
    with http_receiver(serving_as(PLANT)) as gateway:
        os.environ["METIS_NOTIFY_SMS"] = f"jsons://127.0.0.1:{gateway.server_port}/?:to={{phone}}"
        settings.METIS_NOTIFY = services.notice_services()
        subscribe(plant.worker.participant, service="sms", recipient="+447700900123")
        plant.observe()
        assert (pushing.push_due(), gateway.calls) == (0, [])
        trust()
        outbox.retry_failures(plant.admin)
        assert (pushing.push_due(), len(gateway.calls)) == (1, 1)


def ask_the_model(settings, tls):
    with http_receiver(tls) as server:
        server.status, server.body = 200, completion(json.dumps({"heard": True}))
        settings.METIS_MODEL_URL = f"{server.origin}/v1"
        try:
            return model_help.ask("", "", {})["heard"]
        except model_help.ModelUnavailable as error:
            return str(error)


NOT_TRUSTED = "its certificate is not trusted; see METIS_CA_FILE"


def test_the_model_and_no_other_authority_or_name(settings, trust):
    assert ask_the_model(settings, serving_as(PLANT)) == NOT_TRUSTED
    trust()
    assert ask_the_model(settings, serving_as(PLANT)) is True
    assert ask_the_model(settings, serving_as(OTHER)) == NOT_TRUSTED
    assert ask_the_model(settings, serving_as(PLANT, "another.example")) == NOT_TRUSTED


@pytest.fixture
def issuer():
    with make_server("127.0.0.1", 0, provider_app(), ssl_context=serving_as(PLANT)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_keys_of_access_tokens(issuer, trust, caplog):
    with pytest.raises(Unavailable):
        access_tokens.ProviderKeys(issuer).named(None)
    assert "CERTIFICATE_VERIFY_FAILED" in caplog.text
    trust()
    assert access_tokens.ProviderKeys(issuer).named(None)


def test_sign_on(site, issuer, ca_file):
    site.env |= {
        "METIS_OIDC_ISSUER": issuer,
        "METIS_OIDC_CLIENT_ID": "metis",
        "METIS_OIDC_CLIENT_SECRET": "secret",
    }

    @contextmanager
    def visiting():
        with site.serving() as server:
            visitor, trusted = Visitor(server["url"]), ssl.create_default_context(cafile=ca_file)
            visitor.http = httpx2.Client(
                base_url=server["url"], verify=trusted, follow_redirects=True, timeout=60
            )
            yield visitor

    with visiting() as visitor:
        assert visitor.send(visitor.http.get("/"), "/accounts/sso/").status_code == 503
    site.env["METIS_CA_FILE"] = str(ca_file)
    with visiting() as visitor:
        claims = {"email": "new@example.org", "email_verified": True}
        visitor.http.put(f"{issuer}/users/1", json=claims).raise_for_status()
        assert visitor.sign_in("1").url.path == "/my/"


def key_and_certificate(folder):
    file = folder / "server.pem"
    PLANT.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(file)
    file.chmod(0o600)
    return file


def test_redis(tmp_path, trust):
    from kombu import Connection
    from kombu.exceptions import OperationalError

    port, pem = free_port(), key_and_certificate(tmp_path)
    command = [
        program("redis-server"), "--bind", "127.0.0.1", "--port", "0", "--save", "",
        "--tls-port", str(port), "--tls-cert-file", pem, "--tls-key-file", pem,
        "--tls-auth-clients", "no",
    ]  # fmt: skip
    os.environ["REDIS_URL"] = f"rediss://127.0.0.1:{port}/0"

    def connects():
        with Connection(services.broker()) as broker:
            return broker.ensure_connection(max_retries=0).connected

    with running(command, cwd=tmp_path, stdout=subprocess.DEVNULL):
        eventually(lambda: listens(port))
        with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
            connects()
        trust()
        assert connects()


@pytest.mark.only_on("postgresql")
def test_postgresql_takes_the_file_in_its_url(tmp_path, ca_file):
    with postgres.cluster() as server:
        pem, owner = key_and_certificate(server.data), server.data.stat()
        os.chown(pem, owner.st_uid, owner.st_gid)
        server.stop()
        server.options |= {"ssl": "on", "ssl_cert_file": pem, "ssl_key_file": pem}
        server.start()
        site = Site(tmp_path / "site", f"{server.url}?sslmode=verify-full&sslrootcert={ca_file}")
        assert "run `metis migrate`" in site.attempt("workspace", "list").stderr
        ca_file.write_bytes(OTHER.cert_pem.bytes())
        assert "certificate verify failed" in site.attempt("workspace", "list").stderr


def trusted_by_each_library():
    from requests import Session, certs

    bundle = Session().merge_environment_settings("https://a.example", {}, None, True, None)
    contexts = (
        ssl.create_default_context(),
        httpx2.create_ssl_context(),
        ssl.create_default_context(
            cafile=certs.where() if bundle["verify"] is True else bundle["verify"]
        ),
    )
    return [set(context.get_ca_certs(binary_form=True)) for context in contexts]


@pytest.mark.parametrize("is_named", [False, True])
def test_whatever_was_trusted_still_is(trust, tmp_path, is_named):
    OTHER.cert_pem.write_to_path(tmp_path / "other.pem")
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        os.environ.pop(name, None)
        if is_named:
            os.environ[name] = str(tmp_path if name.endswith("DIR") else tmp_path / "other.pem")
    before, private = trusted_by_each_library(), ssl.PEM_cert_to_DER_cert(ROOT.decode())
    trust()
    for earlier, now in zip(before, trusted_by_each_library(), strict=True):
        assert earlier
        assert now == earlier | {private} if is_named else now >= earlier | {private}


@pytest.mark.parametrize(
    "content",
    [
        ssl.PEM_cert_to_DER_cert(ROOT.decode()),
        ROOT.decode().replace("\n", "\r\n").encode("utf-16"),
        "Stammzertifikat für das Werk\n".encode("utf-8-sig") + OTHER.cert_pem.bytes() + ROOT,
        PLANT.private_key_pem.bytes() + ROOT,
        ROOT.replace(b"\n", b"\r"),
    ],
    ids=["binary", "from PowerShell", "several", "with its key", "carriage returns"],
)
def test_the_file_is_taken_as_people_export_it(settings, trust, content):
    trust(content)
    assert ask_the_model(settings, serving_as(PLANT)) is True
    with open(os.environ["SSL_CERT_FILE"], "rb") as bundle:  # noqa: PTH123
        assert b"PRIVATE KEY" not in bundle.read()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no certificate"),
        (b"<html>Sign in</html>", "holds no certificate"),
        (PLANT.private_key_pem.bytes(), "holds no certificate"),
        (ROOT[:200] + ROOT[265:], "holds a damaged certificate"),
        (ROOT + ROOT[:200], "holds a damaged certificate"),
        (ROOT * 5_000, "is larger than 2 MB"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused_with_its_cause(trust, content, cause):
    with pytest.raises(ImproperlyConfigured, match=f"^METIS_CA_FILE is .*, which {cause}; give"):
        trust(content)


def test_a_missing_file_stops_any_command_with_one_sentence(site):
    site.env["METIS_CA_FILE"] = "missing.pem"
    assert site.attempt("workspace", "list").stderr == (
        f"METIS_CA_FILE is {site.home.parent}/missing.pem, which cannot be read (No such file or "
        "directory); give your authority's root certificate, as PEM.\n"
    )
