"""The frame of the console: who is let in, the menu, and the search."""
