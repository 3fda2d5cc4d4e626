"""Finding fragments, and completing a situation from the vocabulary and the register."""
