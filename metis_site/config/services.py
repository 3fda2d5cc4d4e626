"""`EMAIL_URL`, `METIS_FROM_EMAIL` and `REDIS_URL`"""

import re
from email.utils import parseaddr
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from metis_site.config import variables


def mail_server() -> dict[str, Any]:
    if variables.text("EMAIL_URL") in ("", "filemail://"):
        return {"EMAIL_BACKEND": "metis_site.notifications.mail_folder.FolderBackend"}
    example = "smtp+tls://metis:PASSWORD@mail.example.org:587"
    parts = variables.address("EMAIL_URL", ("smtp", "smtp+tls", "smtp+ssl"), example)
    found = environ.Env.email_url_config(variables.text("EMAIL_URL"))
    usual_port = {"smtp+tls": 587, "smtp+ssl": 465}.get(parts.scheme if parts else "", 25)
    return {**found, "EMAIL_PORT": found["EMAIL_PORT"] or usual_port}


def sender(host: str) -> str:
    value = variables.text("METIS_FROM_EMAIL", f"metis@{host}")
    if not (value.isprintable() and re.fullmatch(r"[^@\s]+@[^@\s]+", parseaddr(value)[1])):
        raise ImproperlyConfigured(
            f"METIS_FROM_EMAIL is {value!r}; give an address, as metis@example.org."
        )
    return value


def broker() -> str:
    example = "redis://:PASSWORD@redis.example.org:6379/0"
    parts = variables.address("REDIS_URL", ("redis", "rediss"), example)
    if parts is None:
        return ""
    if not re.fullmatch(r"/?\d*", parts.path):
        raise ImproperlyConfigured(f"REDIS_URL must end in a database's number, as {example}.")
    if parts.scheme == "rediss" and "ssl_cert_reqs=" not in parts.query:
        # Left alone, Celery would accept any certificate.
        parts = parts._replace(query=f"{parts.query}&ssl_cert_reqs=required".lstrip("&"))
    return parts.geturl()
