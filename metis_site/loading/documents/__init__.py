"""Reads procedures as they are kept, in Word and PDF files, into Markdown."""
