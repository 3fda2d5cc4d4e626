"""`METIS_CA_FILE`: a plant's own certificate authorities, trusted as well as the usual ones.

Mail, webhooks, sign-on, notices, the model and Redis use several libraries, and some offer no way
to pass a certificate in. All of them read one of two variables, each of which names a whole bundle.
So this writes bundles with the plant's authorities added, and points the variables at them.
"""

import hashlib
import os
import re
import ssl
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import certifi
from django.core.exceptions import ImproperlyConfigured

from audit.doors import files

SIZE_LIMIT = 2_000_000
_CERTIFICATE = re.compile(r"-----BEGIN (?:TRUSTED )?CERTIFICATE-----[^-]*-----END [A-Z ]+-----")


def trust(file: Path, home: Path) -> None:
    private, system = _read(file), ssl.get_default_verify_paths()
    for_openssl = [system.cafile, system.capath]
    if sys.platform != "linux" or not any(for_openssl):  # the system's store is not a file
        for_openssl.append(certifi.where())
    for_requests = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    for variable, usual in (
        ("SSL_CERT_FILE", for_openssl),
        ("REQUESTS_CA_BUNDLE", [for_requests or certifi.where()]),
    ):
        os.environ[variable] = str(_bundle([*_certificates_at(usual), *private], home))


def _read(file: Path) -> list[str]:
    """PEM, in any encoding that Windows saves, or the one certificate of a binary .cer."""
    try:
        with file.open("rb") as opened:
            content = opened.read(SIZE_LIMIT + 1)
    except OSError as error:
        raise _unusable(file, f"cannot be read ({error.strerror})") from None
    if len(content) > SIZE_LIMIT:
        raise _unusable(file, f"is larger than {SIZE_LIMIT // 1_000_000} MB")
    text = content.replace(b"\0", b"").decode("ascii", errors="ignore")
    found, begun = _certificates_in(text), len(re.findall("BEGIN (?:TRUSTED )?CERTIFICATE-", text))
    found = found or [ssl.DER_cert_to_PEM_cert(content).strip()]
    if len(found) < begun or not all(map(_is_certificate, found)):
        raise _unusable(file, "holds a damaged certificate" if begun else "holds no certificate")
    return found


def _is_certificate(pem: str) -> bool:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except ssl.SSLError:
        return False
    return True


def _unusable(file: Path, cause: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(
        f"METIS_CA_FILE is {file}, which {cause}; give your authority's root certificate, as PEM."
    )


def _certificates_at(places: Iterable[str | None]) -> Iterator[str]:
    for place in map(Path, filter(None, places)):
        # In a folder, OpenSSL trusts only the files that are named by a hash.
        for file in sorted(place.glob("????????.[0-9]")) if place.is_dir() else [place]:
            with suppress(OSError):
                yield from _certificates_in(file.read_text(encoding="ascii", errors="ignore"))


def _certificates_in(text: str) -> list[str]:
    return [re.sub(r"\s*[\r\n]\s*", "\n", one) for one in _CERTIFICATE.findall(text)]


def _bundle(certificates: list[str], home: Path) -> Path:
    """Named by its content, so processes with other settings never change each other's."""
    content = "".join(f"{one}\n" for one in sorted(set(certificates))).encode()
    path = home / f"trusted-{hashlib.sha256(content).hexdigest()[:16]}.pem"
    try:
        if not (path.exists() and files.read_whole(path) == content):
            files.write_whole(path, content)
    except OSError as error:
        raise ImproperlyConfigured(
            f"METIS_CA_FILE needs {path}, which cannot be written ({error.strerror})."
        ) from None
    return path
