"""The CHAP evidence chain: writing it, mirroring it, reading it and verifying it."""
