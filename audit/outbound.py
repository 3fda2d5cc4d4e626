"""Calls to another server. http.client follows no redirect, so data goes only where it was sent."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPResponse, HTTPSConnection
from urllib.parse import urlsplit


@contextmanager
def post(url: str, json_text: str, headers: dict[str, str], seconds: int) -> Iterator[HTTPResponse]:
    parts = urlsplit(url)
    connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    with closing(connect(parts.netloc, timeout=seconds)) as connection:
        sent = {"content-type": "application/json", **headers}
        connection.request("POST", target, json_text.encode(), sent)
        with connection.getresponse() as response:
            yield response
