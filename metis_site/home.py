"""The folder that holds a site's own files: `METIS_HOME`."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured


def open_home(setting: str) -> Path:
    home = Path(setting).expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / "keys").mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"METIS_HOME is {home}, which cannot be used ({error.strerror}); "
            "set it to a folder that you can write to."
        ) from error
    return home


def stored_secret(path: Path) -> str:
    """Read a secret, generating it the first time. Processes that race agree on one."""
    if not path.exists():
        descriptor, draft = tempfile.mkstemp(dir=path.parent)  # mode 0600
        with os.fdopen(descriptor, "w") as file:
            file.write(secrets.token_urlsafe(50))
        with suppress(FileExistsError):
            os.link(draft, path)
        Path(draft).unlink()
    return path.read_text().strip()
