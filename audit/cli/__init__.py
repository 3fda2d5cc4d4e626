"""What every `metis` command is built from."""
