"""The ways in which sending can fail. Their messages are shown to admins, and are logged."""

from datetime import timedelta


class NotSent(Exception):
    """This attempt failed, and a later one may succeed."""

    def __init__(self, cause: str, retry_after: timedelta = timedelta(0)) -> None:
        super().__init__("".join(filter(str.isprintable, cause))[:200])
        self.retry_after = retry_after


class Unreachable(NotSent):
    """The mail server did not answer, so the next message would fare no better."""


class Refused(NotSent):
    """The other side said that it will never accept this. Only a person has it tried again."""
