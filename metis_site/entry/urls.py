from django.urls import path

from metis_site.entry import views

app_name = "entry"
urlpatterns = [
    path("join/", views.join_by_code, name="join"),
    path("join/<slug:token>/", views.join_by_link, name="invitation"),
    path("tablet/", views.tablet, name="tablet"),
    path("tablet/enrol/", views.enrol_tablet, name="enrol"),
    path("tablet/still-here/", views.still_here, name="still_here"),
    path("my/badge/", views.badge, name="badge"),
    path("my/notices/", views.notices, name="notices"),
]
