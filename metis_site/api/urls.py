"""The REST API under `/v1/`: each app's routes, the schema and its interactive docs."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt

from audit import api as audit_api
from fragments import api as fragments_api
from fragments.discovery import routes as discovery_api
from fragments.records import routes as records
from metis_site.api import inbox
from metis_site.api.views import no_such_route, url_patterns
from metis_site.insight import routes as topics_api
from metis_site.loading.ingest import routes as ingest
from metis_site.report import routes as report_routes
from retrieval import api as retrieval_api
from retrieval.scenarios import routes as scenario_routes
from review import api as review_api
from review.change_requests import routes as request_routes

_ROUTING = [retrieval_api, fragments_api, review_api, audit_api, inbox, records, ingest]
_ROUTING += [scenario_routes, request_routes, report_routes, discovery_api, topics_api]
ROUTES = [route for module in _ROUTING for route in module.ROUTES]


# drf-spectacular is imported when first wanted: it brings Django's test tools, 6 MB a worker.
def schema(request: HttpRequest) -> HttpResponseBase:
    from drf_spectacular.views import SpectacularJSONAPIView

    return SpectacularJSONAPIView.as_view()(request)


def docs(request: HttpRequest) -> HttpResponseBase:
    from drf_spectacular.views import SpectacularSwaggerSplitView

    page = SpectacularSwaggerSplitView.as_view(title="Metis API", template_name="api_docs.html")
    return page(request)


urlpatterns = [
    *url_patterns(ROUTES),
    path("schema", csrf_exempt(schema), name="schema"),
    path("docs", csrf_exempt(docs), name="docs"),
    re_path("", no_such_route),
]
