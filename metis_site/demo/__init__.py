"""Made-up plants, played through the real verbs."""
