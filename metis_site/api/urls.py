"""The REST API under `/v1/`: each app's routes, the schema and its interactive docs."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt

from audit import api as audit_api
from fragments import api as fragments_api
from fragments.discovery import api as discovery_api
from fragments.records import api
from metis_site.api import inbox
from metis_site.api.views import no_such_route, url_patterns
from metis_site.insight import api as insight_api
from metis_site.loading.ingest import api as ingest_api
from metis_site.report import api as report_api
from retrieval import api as retrieval_api
from retrieval.scenarios import api as scenarios_api
from review import api as review_api
from review.change_requests import api as change_requests_api
from review.sharing import api as sharing_api

_ROUTING = [retrieval_api, fragments_api, review_api, audit_api, inbox, api, ingest_api]
_ROUTING += [scenarios_api, change_requests_api, report_api, discovery_api, insight_api]
_ROUTING += [sharing_api]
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
