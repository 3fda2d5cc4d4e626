#!/usr/bin/env python
"""The `metis` command, run from a checkout."""

from metis_site.cli import main

if __name__ == "__main__":
    main()
