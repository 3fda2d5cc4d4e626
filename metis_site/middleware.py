"""Middleware for every page: refusals as pages, and the content security policy."""

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from audit.db.upkeep import database_unavailable
from audit.refusals import InvalidInput, Refusal, Unavailable

# Shows a refusal that no form caught as a page, with its own sentence and status.


def unavailable_page(error: Unavailable) -> HttpResponse:
    return HttpResponse(render_to_string("503.html"), status=503, headers=error.headers)


class RefusalMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        # PostgreSQL cannot even search for a NUL. The API refuses one in its own format.
        if "%00" in request.get_full_path() and not request.path.startswith("/v1/"):
            return self.process_exception(
                request, InvalidInput(_("The address holds a NUL character."))
            )
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, OperationalError | InterfaceError):
            error = database_unavailable(error)
        if isinstance(error, Unavailable):
            return unavailable_page(error)
        if not isinstance(error, Refusal):
            return None
        return render(request, "refused.html", {"sentence": error}, status=error.status)


# The content security policy, which Django 5.2 has no middleware for.


class ContentPolicyMiddleware(MiddlewareMixin):
    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        rules = settings.CONTENT_SECURITY_POLICY.items()
        response["Content-Security-Policy"] = "; ".join(map(" ".join, rules))
        return response
