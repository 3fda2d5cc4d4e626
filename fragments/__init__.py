"""What is known: fragments, their conditions and consent, and the plain memory stores."""
