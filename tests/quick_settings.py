"""For real processes that hash many passwords: the real hasher takes half a second each time."""

from metis_site.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
