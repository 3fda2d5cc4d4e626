"""An OAuth provider on loopback that issues signed access tokens for client credentials."""

import base64
import json
import threading
import time
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa


@cache
def private_key(name):
    if name.startswith("ec"):
        return ec.generate_private_key(ec.SECP256R1())
    return rsa.generate_private_key(65_537, 1_024 if name == "short" else 2_048)


def algorithm_of(name):
    return "ES256" if name.startswith("ec") else "RS256"


def public_jwk(name):
    algorithm = jwt.get_algorithm_by_name(algorithm_of(name))
    return algorithm.to_jwk(private_key(name).public_key(), as_dict=True) | {"kid": name}


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.key_names, self.asked, self.is_down = ["rsa", "ec", "short"], [], False

    def claims(self, audience, **changes):
        claims = {"iss": self.issuer, "sub": "line-3", "aud": audience, "exp": time.time() + 9_000}
        return {name: value for name, value in (claims | changes).items() if value is not None}

    def token(self, audience, key="rsa", header=None, **changes):
        header = {"kid": key, "typ": "at+jwt"} | (header or {})
        header = {name: value for name, value in header.items() if value}
        claims = self.claims(audience, **changes)
        return jwt.encode(claims, private_key(key), algorithm_of(key), header)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider = self.server
        provider.asked.append(self.path)
        documents = {
            "/keys": {"keys": [public_jwk(name) for name in provider.key_names]},
            "/.well-known/openid-configuration": {
                "issuer": provider.issuer,
                "jwks_uri": f"{provider.url}/keys",
                "authorization_endpoint": f"{provider.url}/authorize",
                "token_endpoint": f"{provider.url}/token",
                "response_types_supported": ["code"],
            },
        }
        self._send(None if provider.is_down else documents.get(self.path))

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        client = base64.b64decode(self.headers["Authorization"].split()[1]).decode().split(":")[0]
        token = self.server.token(form["resource"], sub=client)
        self._send({"access_token": token, "token_type": "Bearer", "expires_in": 300})

    def _send(self, document):
        self.send_response(200 if document else 404)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass


@contextmanager
def token_provider():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()
