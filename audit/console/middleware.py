"""Shows a refusal that no form caught as a page, with its own sentence and status."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from audit.refusals import InvalidInput, Refusal


class RefusalMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        # PostgreSQL cannot even search for a NUL. The API refuses one in its own format.
        if "%00" in request.get_full_path() and not request.path.startswith("/v1/"):
            return self.process_exception(
                request, InvalidInput("The address holds a NUL character.")
            )
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Refusal):
            return None
        return render(request, "refused.html", {"sentence": error}, status=error.status)
