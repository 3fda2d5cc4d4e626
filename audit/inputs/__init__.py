"""How input reaches a verb: the `@verb` decorator, kinds of text, files and REST routes."""
