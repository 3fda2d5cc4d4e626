"""Three made-up plants, played through the real verbs."""
