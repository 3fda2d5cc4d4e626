"""Runs a function of this package inside Django, on the site that the environment names.

python -m tests.benchmarks.inside MODULE.FUNCTION [JSON...]
"""

import json
import sys
from pkgutil import resolve_name

import metis_site

if __name__ == "__main__":
    metis_site.setup()
    function = resolve_name(f"tests.benchmarks.{sys.argv[1]}")
    print(json.dumps(function(*map(json.loads, sys.argv[2:]))))
