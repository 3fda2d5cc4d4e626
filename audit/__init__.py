"""Who acts (`people`) and what happened (`chain`)."""
