"""An authenticator app, on another library's arithmetic than the one that Metis checks with."""

import re
import time
from base64 import b32decode

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP


class App:
    def __init__(self, key):
        self.key = key.replace(" ", "")

    @classmethod
    def reading(cls, page):
        return cls(re.search('id="secret".*?>(.*?)<', page)[1])

    def code(self, seconds_ahead=0):
        totp = TOTP(b32decode(self.key), 6, SHA1(), 30)
        return totp.generate(time.time() + seconds_ahead).decode()

    def wrong_code(self):
        valid = {self.code(ahead) for ahead in (-30, 0, 30, 60)}
        return next(code for digit in "01234" if (code := digit * 6) not in valid)
