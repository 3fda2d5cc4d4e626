"""The wordings in which consent has been asked for."""

import hashlib

from django.db import models


class ConsentWording(models.Model):
    """Not governed: its key is the digest of its text, and each consent has that on the chain."""

    digest = models.CharField(primary_key=True, max_length=64)
    text = models.TextField()

    def __str__(self) -> str:
        return self.digest

    @staticmethod
    def digest_of(text: str) -> str:
        return hashlib.sha256(text.encode()).hexdigest()

    @classmethod
    def text_with(cls, digest: str) -> str | None:
        """None if there is no such wording, or if it has been altered."""
        row = cls.objects.filter(digest=digest).first() if digest else None
        return row.text if row and cls.digest_of(row.text) == digest else None


class Worded(models.Model):
    """A consent's wording. Reviewers never see it, since a language can give a worker away."""

    language = models.CharField(max_length=16, blank=True, default="")
    wording_digest = models.CharField(max_length=64, blank=True, default="")

    class Meta:
        abstract = True

    @property
    def wording(self) -> str | None:
        return ConsentWording.text_with(self.wording_digest)
