"""Signed statements of how long a chain was, and its head. They catch a cut in both its copies."""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chap_coordinator import canonicalize
from django.conf import settings
from pydantic import ValidationError

from audit.chain import ledger
from audit.doors.files import parse_json, stored_secret
from audit.doors.verbs import Result
from audit.refusals import InvalidInput

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey


FORMAT = "metis-checkpoint/1"


class Checkpoint(Result):
    """Every field is signed, so a new field needs a new format, or those kept would not verify."""

    format: str
    workspace: str
    length: int
    head: str
    at: str
    public_key: str
    signature: str

    @classmethod
    def signed(cls, **statement: Any) -> "Checkpoint":
        key = _signing_key()
        statement |= {"format": FORMAT, "public_key": _public_half(key)}
        return cls(**statement, signature=key.sign(canonicalize(statement)).hex())

    def is_genuine(self) -> bool:
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        try:
            key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(self.public_key))
            key.verify(
                bytes.fromhex(self.signature), canonicalize(self.model_dump(exclude={"signature"}))
            )
        except (InvalidSignature, ValueError):
            return False
        return True

    def line(self) -> str:
        return json.dumps(self.as_json()) + "\n"


def path_for(workspace_id: str) -> Path:
    beside = ledger.path_for(workspace_id)
    return beside.parent / "checkpoints" / beside.name


def parse(text: str, name: str) -> list[Checkpoint]:
    """One checkpoint as JSON, or several, a line each."""
    lines = [line for line in text.splitlines() if line.strip()]
    pieces = lines if all(line.strip().endswith("}") for line in lines) else [text]
    try:
        return [Checkpoint.model_validate(parse_json(piece, name)) for piece in pieces]
    except ValidationError:
        raise InvalidInput(f"{name} holds something that is not a checkpoint.") from None


def kept(workspace_id: str) -> list[Checkpoint]:
    return parse("".join(_lines(workspace_id)), "The checkpoint file")


def last(workspace_id: str) -> Checkpoint | None:
    """Every sweep asks, so it does not parse the years of checkpoints before that one."""
    return next(iter(parse("".join(_lines(workspace_id)[-1:]), "The checkpoint file")), None)


def _lines(workspace_id: str) -> list[str]:
    path = path_for(workspace_id)
    text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    whole = text.split("\n")[:-1]  # the last may be half written
    return [f"{line}\n" for line in whole if line.strip()]


def site_keys() -> set[str]:
    """The public key in use, and any earlier ones that the operator has kept."""
    earlier = Path(settings.METIS_HOME, "keys").glob("checkpoint*.pub")
    kept_keys = (file.read_text(encoding="utf-8").strip() for file in earlier)
    return {_public_half(_signing_key()), *kept_keys}


def ensure_key() -> None:
    """Ahead of the first checkpoint, so that any backup has the key that will sign it."""
    stored_secret(_key_path())


def retire_key() -> str:
    """Make a new key, and keep the public half of the old one, which this returns."""
    public = _public_half(_signing_key())
    with Path(settings.METIS_HOME, "keys", f"checkpoint-{public[:16]}.pub").open("wb") as file:
        file.write(f"{public}\n".encode())
        file.flush()
        os.fsync(file.fileno())
    _key_path().unlink()
    ensure_key()
    return public


def faults(
    checkpoints: list[Checkpoint],
    workspace_id: str,
    heads: dict[int, str],
    trusted: set[str] | None,
) -> Iterator[str]:
    """`heads` has the chain's head at each checkpoint's length, where it is that long."""
    for one in checkpoints:
        name = f"The checkpoint of {one.at[:40]}"
        if not one.is_genuine():
            yield f"{name} has a bad signature."
        elif trusted is not None and one.public_key not in trusted:
            yield f"{name} was signed by a key that is not this site's."
        elif one.workspace != workspace_id:
            yield f"{name} is for another workspace."
        elif one.length not in heads:
            yield f"{name} saw {one.length} entries; the chain has been cut short."
        elif heads[one.length] != one.head:
            yield f"{name} saw another history; the chain has been rewritten."


def _key_path() -> Path:
    return Path(settings.METIS_HOME, "keys", "checkpoint_key")


def _public_half(key: "Ed25519PrivateKey") -> str:
    return key.public_key().public_bytes_raw().hex()


def _signing_key() -> "Ed25519PrivateKey":
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    secret = stored_secret(_key_path())
    return Ed25519PrivateKey.from_private_bytes(hashlib.sha256(secret.encode()).digest())
