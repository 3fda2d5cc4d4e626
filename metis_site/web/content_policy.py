"""The content security policy, which Django 5.2 has no middleware for."""

from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.deprecation import MiddlewareMixin


class ContentPolicyMiddleware(MiddlewareMixin):
    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        rules = settings.CONTENT_SECURITY_POLICY.items()
        response["Content-Security-Policy"] = "; ".join(map(" ".join, rules))
        return response
