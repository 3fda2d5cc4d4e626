"""Readers of what files hold, which loads, logs and transcripts share."""
