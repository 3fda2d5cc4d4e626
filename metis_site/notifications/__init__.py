"""Telling people and other systems what happened, through an outbox."""
