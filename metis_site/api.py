"""The REST API under `/v1/`: each app's routes, the schema and its interactive docs."""

from django.urls import path, re_path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from audit import api as audit_api
from audit.rest.views import no_such_route, url_patterns
from fragments import api as fragments_api
from retrieval import api as retrieval_api
from review import api as review_api

ROUTES = [*retrieval_api.ROUTES, *fragments_api.ROUTES, *review_api.ROUTES, *audit_api.ROUTES]

urlpatterns = [
    *url_patterns(ROUTES),
    path("schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path(
        "docs",
        SpectacularSwaggerSplitView.as_view(title="Metis API", template_name="api_docs.html"),
        name="docs",
    ),
    re_path("", no_such_route),
]
