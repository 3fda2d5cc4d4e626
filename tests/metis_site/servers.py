"""A real HTTP server and a real SMTP server on loopback, whose answers a test can choose."""

import asyncio
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.site import free_port


@contextmanager
def http_receiver(tls=None):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            server.calls.append((self.path, dict(self.headers), body))
            server.may_answer.wait(60)
            self.send_response(server.status)
            for name, value in {"Location": "/elsewhere", **server.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.status, server.headers = [], 204, {}
        server.body = b""
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.may_answer, server.handle_error = threading.Event(), lambda *_: None
        server.may_answer.set()
        server.origin = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.url = f"{server.origin}/hook?token=zzsecret"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.may_answer.set()
            server.shutdown()


class Mailbox:
    """`replies` maps a step (MAIL, RCPT or DATA) to the refusal that the server gives there."""

    def __init__(self):
        self.messages, self.replies, self.attempts = [], {}, 0
        self.seconds_to_confirm = 0

    async def handle_MAIL(self, server, session, envelope, address, options):
        self.attempts += 1
        envelope.mail_from = address
        return self.replies.get("MAIL", "250 OK")

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.replies.get("RCPT", "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if "DATA" not in self.replies:
            self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        await asyncio.sleep(self.seconds_to_confirm)
        return self.replies.get("DATA", "250 OK")

    def to(self, name):
        return [message for message in self.messages if message["To"] == f"{name}@example.org"]

    def subjects(self, name):
        return [message["Subject"] for message in self.to(name)]


@contextmanager
def smtp_server(**options):
    controller = Controller(Mailbox(), hostname="127.0.0.1", port=free_port(), **options)
    controller.start()
    try:
        yield controller
    finally:
        controller.stop()


def text_of(message):
    return message.get_body(("plain",)).get_content()
