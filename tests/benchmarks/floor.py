"""The least that a recorded call could cost: a DRF view that checks a key and commits one row."""

from django.db import models
from django.urls import path
from rest_framework.response import Response
from rest_framework.views import APIView

from metis_site import urls
from metis_site.api.views import KeyAuthentication


class FloorRow(models.Model):
    text = models.TextField()

    class Meta:
        app_label = "benchmarks"  # not installed, so the product's migrations never see it

    def __str__(self):
        return self.text


class Floor(APIView):
    authentication_classes = [KeyAuthentication]

    def post(self, request):
        return Response({"row": FloorRow.objects.create(text=str(request.data)).pk})


urlpatterns = [path("floor", Floor.as_view()), *urls.urlpatterns]
