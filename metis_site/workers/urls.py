from django.urls import path

from metis_site.workers import interviews, machines, pages, questions, sharing, views

app_name = "my"
urlpatterns = [
    path("", views.home, name="home"),
    path("whispers/<int:pk>/", questions.whisper, name="whisper"),
    path("questions/", questions.places, name="places"),
    path("questions/<int:pk>/", questions.answer, name="question"),
    path("offer/", views.offer, name="offer"),
    path("in-use/", views.in_use, name="in_use"),
    path("objections/", views.objections, name="objections"),
    path("unsent/", pages.unsent, name="unsent"),
    path("fragments/<int:pk>/colleagues/", views.colleagues, name="colleagues"),
    path("fragments/<int:pk>/contest/", views.contest, name="contest"),
    path("fragments/<int:pk>/withdraw/", views.withdraw, name="withdraw"),
    path("fragments/<int:pk>/erase/", views.erase, name="erase"),
    path("shares/<int:pk>/", sharing.share, name="share"),
    path("erase/", views.erase_everything, name="erase_everything"),
    path("download/", views.download, name="download"),
    *interviews.urlpatterns,
    *machines.urlpatterns,
]
