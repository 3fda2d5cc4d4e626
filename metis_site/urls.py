from django.conf import settings
from django.contrib import admin
from django.contrib.auth import views as auth
from django.urls import include, path

from metis_site.accounts import second_factor
from metis_site.accounts.views import ResetForm, SetPassword, SignIn, front_door
from metis_site.workers.languages import set_language

urlpatterns = [
    path("v1/", include("metis_site.api.urls")),
    path("", front_door, name="front_door"),
    path("accounts/language/", set_language, name="set_language"),
    path("accounts/login/", SignIn.as_view(), name="login"),
    path("accounts/login/code/", second_factor.SignInCode.as_view(), name="login_code"),
    path("accounts/second-factor/", second_factor.manage, name="second_factor"),
    path(
        "accounts/password_reset/",
        auth.PasswordResetView.as_view(form_class=ResetForm),
        name="password_reset",
    ),
    path(
        "accounts/reset/<uidb64>/<token>/",
        SetPassword.as_view(),
        name="password_reset_confirm",
    ),
    path("accounts/", include("django.contrib.auth.urls")),
    path("admin/", admin.site.urls),
    path("", include("metis_site.entry.urls")),
    path("my/", include("metis_site.workers.urls")),
]
if settings.METIS_OIDC:
    urlpatterns.append(path("accounts/sso/", include("metis_site.accounts.signon.urls")))
    urlpatterns.append(path("", include("metis_site.accounts.signon.access_tokens")))
