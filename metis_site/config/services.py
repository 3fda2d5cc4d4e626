"""`EMAIL_URL`, `METIS_FROM_EMAIL`, `METIS_NOTIFY_*`, `REDIS_URL` and `METIS_CA_FILE`"""

import os
import re
from email.utils import parseaddr
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from metis_site.config import home, variables


def mail_server() -> dict[str, Any]:
    if variables.text("EMAIL_URL") in ("", "filemail://"):
        return {"EMAIL_BACKEND": "metis_site.notifications.mail.FolderBackend"}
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


def notice_services() -> dict[str, dict[str, str]]:
    """Each `METIS_NOTIFY_NAME` is an Apprise URL. No error repeats one, since they hold secrets."""
    found = {}
    for variable in sorted(name for name in os.environ if name.startswith("METIS_NOTIFY_")):
        if variable.endswith("_LABEL") or not (url := variables.text(variable)):
            continue
        name = variable.removeprefix("METIS_NOTIFY_")
        if not re.fullmatch(r"[A-Z0-9_]{1,32}", name):
            raise ImproperlyConfigured(f"{variable} must end in 1 to 32 capitals, digits or _.")
        label = variables.text(f"{variable}_LABEL", name.replace("_", " "))
        found[name.lower()] = {"label": label, "url": url, "blank": _blank_in(variable, url)}
    return found


def _blank_in(variable: str, url: str) -> str:
    """The place for a person's recipient. In the host, it would let them say what is called."""
    if not (parts := re.fullmatch(r"\w+://([^/?\s]*)\S*", url)):
        raise ImproperlyConfigured(
            f"{variable} cannot be read; give one Apprise URL, as ntfys://ntfy.example.org/{{topic}}."
        )
    blanks = set(re.findall(r"\{[^{}]*\}", url))
    if len(blanks) > 1 or not blanks <= {"{phone}", "{username}", "{topic}"}:
        raise ImproperlyConfigured(
            f"{variable} may hold just one of {{phone}}, {{username}} and {{topic}}."
        )
    blank = blanks.pop() if blanks else ""
    if blank and blank in parts[1]:
        raise ImproperlyConfigured(
            f"{variable} has {blank} where the host goes; put it in the path, or as ?to={blank}."
        )
    return blank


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


def private_authority() -> str:
    """From here on, this process and its children trust the file's authorities too."""
    if not (named := variables.text("METIS_CA_FILE")):
        return ""
    from metis_site.config import authorities  # only a site that sets it pays for the import

    file = Path(named).expanduser().absolute()
    authorities.trust(file, home.open_home(production=False))
    os.environ["METIS_CA_FILE"] = str(file)  # a child may start in another folder
    return str(file)
