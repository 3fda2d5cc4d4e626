"""Microsoft Entra ID and Google on loopback, each doing only what its documentation says.

Entra's is "OpenID Connect on the Microsoft identity platform", with the references for ID token
claims and optional claims. Google's is "OpenID Connect", with its reference and "Security bundle".
"""

import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from jwt.utils import base64url_encode

from tests.deployment.token_provider import private_key, public_jwk

CLIENT_ID, SECRET = "metis", "zz-client-secret"
TENANT = "11111111-2222-3333-4444-555555555555"
OTHER_TENANT = "99999999-2222-3333-4444-555555555555"

_PAGE = """<main><form method="post"><input name="account" placeholder="account">{}
<button>Next</button></form></main>"""
_PASSWORD = '<input name="password" type="password" placeholder="password">'


class Refused(Exception):
    pass


class _Provider(ThreadingHTTPServer):
    """It has one browser's worth of sessions: `signed_in_at`, by account."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://localhost:{self.server_port}"  # another site, to a browser
        self.accounts, self.signed_in_at, self.codes = {}, {}, {}

    def discovery(self):
        return {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "userinfo_endpoint": f"{self.url}/out-of-the-plant's-reach",
            "jwks_uri": f"{self.url}/keys",
            "token_endpoint_auth_methods_supported": ["client_secret_post"],
        }

    def check(self, asked):
        if not set(asked.get("prompt", "").split()) <= self.prompts:
            raise Refused("invalid_request: prompt")
        if (asked["client_id"], asked["response_type"]) != (CLIENT_ID, "code"):
            raise Refused("unauthorized_client")
        if not {"openid", "email", "profile"} <= set(asked["scope"].split()):
            raise Refused("invalid_scope: the address and the names each need their scope")

    def authorize(self, asked, account, password=None):
        if self.wants_a_password(asked) or account not in self.signed_in_at:
            if not password:
                raise Refused("Enter your password")
            self.signed_in_at[account] = int(time.time())
        claims = self.claims(asked, account) | {"aud": CLIENT_ID, "nonce": asked["nonce"]}
        self.codes[code := secrets.token_hex(8)] = (asked, claims)
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def redeem(self, form):
        asked, claims = self.codes.pop(form["code"])
        challenge = base64url_encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        expected = (SECRET, asked["redirect_uri"], asked["code_challenge"])
        if (form["client_secret"], form["redirect_uri"], challenge.decode()) != expected:
            raise Refused("invalid_grant")
        return {"access_token": "opaque", "token_type": "Bearer", "id_token": self.signed(claims)}

    def signed(self, claims):
        return jwt.encode(claims, private_key("rsa"), "RS256", {"kid": "rsa", "typ": "JWT"})


class Entra(_Provider):
    """An account has `upn`, and may have `mail`, `home` (its tenant) and `is_guest`."""

    prompts = {"login", "none", "consent", "select_account"}
    verified_domain = "@example.org"

    def __init__(self):
        super().__init__()
        self.issuer = f"{self.url}/{TENANT}/v2.0"
        self.optional_claims = {"acct", "auth_time", "xms_edov"}
        self.api = {"appId": "api-client-id", "identifierUris": []}  # the API's manifest

    def access_token(self, scope, resource=None, account=None):
        """For the account, or else for the client itself."""
        named = scope.rpartition("/")[0]
        if resource not in (None, named):
            raise Refused("AADSTS9010010: the resource does not match the requested scopes")
        if named not in self.api["identifierUris"]:
            raise Refused("AADSTS500011: the resource was not found in the tenant")
        claims = {
            "tid": TENANT,
            "exp": int(time.time()) + 3_600,
            "oid": f"oid-{account or 'agent'}",
        }
        claims["sub"] = f"{account}-for-{self.api['appId']}" if account else claims["oid"]
        if self.api.get("requestedAccessTokenVersion") == 2:
            return self.signed(claims | {"iss": self.issuer, "aud": self.api["appId"], "azp": "a"})
        old = {"iss": f"https://sts.windows.net/{TENANT}/", "aud": named, "appid": "a"}
        return self.signed(claims | old)

    def wants_a_password(self, asked):
        return asked.get("prompt") == "login" or asked.get("max_age") == "0"

    def claims(self, asked, account):
        user, now = self.accounts[account], int(time.time())
        home, mail = user.get("home", TENANT), user.get("mail")
        if home != TENANT and "is_guest" not in user:
            raise Refused("AADSTS50020: the account does not exist in this tenant")
        optional = {
            "acct": int(user.get("is_guest", False)),
            "auth_time": self.signed_in_at[account],
            "upn": user["upn"],
            # It speaks of the tenant where the account lives, which for a guest is another.
            "xms_edov": mail and (home != TENANT or mail.endswith(self.verified_domain)),
        }
        claims = {
            "iss": self.issuer,
            "tid": TENANT,
            "oid": f"oid-{account}",
            "sub": f"{account}-for-{CLIENT_ID}",
            "idp": f"https://sts.windows.net/{home}/" if home != TENANT else self.issuer,
            "name": "Provided Name",
            "preferred_username": user["upn"],
            "email": mail,
            # Neither is in its documentation; its users report both.
            "iat": now - 300,
            "exp": now + int(asked.get("max_age", 3_600)),
        } | {name: optional[name] for name in self.optional_claims}
        return {name: value for name, value in claims.items() if value is not None}


class Google(_Provider):
    """An account has `email` and, if it belongs to an organisation, `hd`."""

    prompts = {"none", "consent", "select_account"}

    def __init__(self):
        super().__init__()
        self.issuer = self.writes_issuer_as = self.url

    def wants_a_password(self, asked):
        return False

    def claims(self, asked, account):
        """The `hd` that was asked for keeps nobody out, and `max_age` brings no `auth_time`."""
        now = int(time.time())
        usual = {"iss": self.writes_issuer_as, "sub": account, "iat": now, "exp": now + 3_600}
        return usual | {"email_verified": True, "name": "Provided Name"} | self.accounts[account]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(self._get)

    def do_POST(self):
        self._answer(self._post)

    def _get(self, provider, path, asked):
        if f"{provider.url}{path}" == f"{provider.issuer}/.well-known/openid-configuration":
            return provider.discovery()
        if path == "/keys":
            return {"keys": [public_jwk("rsa") | {"use": "sig"}]}
        if path != "/authorize":
            raise Refused("not found")
        provider.check(asked)
        needs_one = provider.wants_a_password(asked) or not provider.signed_in_at
        return _PAGE.format(_PASSWORD * needs_one)

    def _post(self, provider, path, asked):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if path == "/token":
            return provider.redeem(form)
        provider.check(asked)
        return provider.authorize(asked, **form)

    def _answer(self, method):
        address = urlsplit(self.path)
        try:
            status, body = 200, method(self.server, address.path, dict(parse_qsl(address.query)))
        except Refused as refusal:
            status, body = 400, str(refusal)
        is_json = isinstance(body, dict)
        if not is_json and body.startswith("http"):
            self.send_response(302)
            self.send_header("Location", body)
        else:
            self.send_response(status)
        self.send_header("Content-Type", "application/json" if is_json else "text/html")
        self.end_headers()
        self.wfile.write((json.dumps(body) if is_json else body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def running(kind):
    with kind() as provider:
        threading.Thread(target=provider.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()
