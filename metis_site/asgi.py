"""The ASGI application that `metis serve` runs."""

from typing import Any

from a2wsgi import WSGIMiddleware

from metis_site import wsgi

# Django's own ASGI handler starts a thread, and so a database connection, for every request.
# All our views are synchronous, and a fixed pool of threads keeps its connections.
_django: Any = wsgi.application
application = WSGIMiddleware(_django, workers=8)
