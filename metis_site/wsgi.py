"""The WSGI application: everything but `/mcp`."""

import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "metis_site.settings")
application = get_wsgi_application()
