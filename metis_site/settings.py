"""Settings, read from the environment. docs/operating/settings.md lists the variables."""

from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from audit.doors.files import stored_secret
from audit.doors.language import ENGLISH
from metis_site.config import home, services, signon, variables
from metis_site.config.database import database
from metis_site.config.variables import positive_number, text

PACKAGE = Path(__file__).resolve().parent

METIS_BASE_URL = home.base_url()
METIS_PRODUCTION = METIS_BASE_URL.startswith("https:")
if METIS_PRODUCTION:
    # Their defaults suit a trial. Here they would start an empty record, or tell nobody.
    _NEEDED = ("METIS_BASE_URL", "METIS_HOME", "METIS_SECRET_KEY", "DATABASE_URL", "EMAIL_URL")
    variables.require("A production site", *_NEEDED)

METIS_HOME = home.open_home(production=METIS_PRODUCTION)
SECRET_KEY = variables.secret("METIS_SECRET_KEY", 50) or stored_secret(
    METIS_HOME / "keys" / "secret_key"
)
SECRET_KEY_FALLBACKS = [old] if (old := variables.secret("METIS_OLD_SECRET_KEY", 50)) else []
DEBUG = False

_HOST = variables.host_in(urlsplit(METIS_BASE_URL))
ALLOWED_HOSTS = [_HOST] if METIS_PRODUCTION else variables.LOOPBACK
CSRF_TRUSTED_ORIGINS = [METIS_BASE_URL]
CONTENT_SECURITY_POLICY = {
    "default-src": "'self'",
    "img-src": "'self' data:",
    "object-src": "'none'",
    "base-uri": "'none'",
    "form-action": "'self'",
    "frame-ancestors": "'none'",
}
if METIS_PRODUCTION:
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")  # only a proxy serves TLS
    SECURE_HSTS_SECONDS = 365 * 86_400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
CSRF_COOKIE_HTTPONLY = True
SESSION_COOKIE_AGE = 12 * 3_600  # a long shift; plant terminals are shared
METIS_TABLET_IDLE_SECONDS = positive_number("METIS_TABLET_IDLE_SECONDS", 120)

INSTALLED_APPS = [
    "metis_site.apps.SiteConfig",
    "retrieval",
    "review",
    "fragments",
    "audit",
    "metis_site.apps.ConsoleConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth.account",  # for its second factors, which need it. None of its pages is routed
    "allauth.mfa",
    "axes",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "guardian",
    "simple_history",
]
MIDDLEWARE = [
    "metis_site.ops.monitoring.probes.ProbeMiddleware",
    "metis_site.ops.monitoring.logs.RequestLogMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "metis_site.middleware.ContentPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "metis_site.workers.pages.UnsentWordsMiddleware",
    "metis_site.entry.sessions.TabletMiddleware",
    "metis_site.workers.languages.LanguageMiddleware",
    "axes.middleware.AxesMiddleware",
    "metis_site.middleware.RefusalMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]
ROOT_URLCONF = "metis_site.urls"
WSGI_APPLICATION = "metis_site.wsgi.application"
DATA_UPLOAD_MAX_MEMORY_SIZE = 1_000_000

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # served from the packages, so there is no collectstatic step

METIS_EMBEDDED_DATABASE = not text("DATABASE_URL")
DATABASES = {"default": database(text("DATABASE_URL"), METIS_HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "audit.Participant"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
    "audit.people.permissions.GrantBackend",
]
ANONYMOUS_USER_NAME = None
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "front_door"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
ACCOUNT_USER_MODEL_USERNAME_FIELD = "uri"
ACCOUNT_EMAIL_VERIFICATION = "none"
MFA_TOTP_TOLERANCE = 1  # half minutes either way, for a slow hand or a phone's clock

METIS_OIDC = signon.provider()
METIS_OIDC_AUDIENCE, METIS_OIDC_SCOPE = signon.audience(), signon.scope()
if METIS_OIDC:
    INSTALLED_APPS += [
        "metis_site.accounts.signon",
        "allauth",
        "allauth.socialaccount",
        "allauth.socialaccount.providers.openid_connect",
    ]
    ACCOUNT_ADAPTER = "metis_site.accounts.signon.adapter.AccountAdapter"
    SOCIALACCOUNT_ADAPTER = "metis_site.accounts.signon.adapter.Adapter"
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [METIS_OIDC]}}
    # Browsers hold a form's redirects to this too, and a provider may hand on to another.
    _ISSUER = urlsplit(METIS_OIDC["provider_id"])
    CONTENT_SECURITY_POLICY["form-action"] += f" https: {_ISSUER.scheme}://{_ISSUER.netloc}"

# By account, since a whole plant may share one address. Wrong signatures count too.
AXES_LOCKOUT_PARAMETERS = ["username"]
SILENCED_SYSTEM_CHECKS = ["axes.W006", "guardian.W001"]  # GrantBackend replaces guardian's
AXES_USERNAME_CALLABLE = "audit.people.signatures.attempted_username"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "registration/locked_out.html"
AXES_DISABLE_ACCESS_LOG = True  # Metis does not log when workers sign in
# `next` can name a machine's page, and a `code` beside a wrong password is still unspent.
AXES_SENSITIVE_PARAMETERS = ["username", "ip_address", "next", "code"]
AXES_ENABLE_ADMIN = False

globals().update(services.mail_server())
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = services.sender(_HOST if METIS_PRODUCTION else "localhost")
METIS_NOTIFY = services.notice_services()
METIS_CA_FILE = services.private_authority()

METIS_RATE_LIMIT = positive_number("METIS_RATE_LIMIT", 12_000)
METIS_VERIFY_RATE_LIMIT = positive_number("METIS_VERIFY_RATE_LIMIT", 30)
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "metis_site.api.openapi.RouteSchema",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Metis",
    "DESCRIPTION": "Ask the gate before each action, and stop when it tells you to.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "APPEND_COMPONENTS": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    "TAGS": [
        {"name": "retrieval", "description": "The gate and escalations"},
        {"name": "fragments", "description": "Capture, and what is known"},
        {"name": "review", "description": "Votes and contests"},
        {"name": "audit", "description": "People and the record"},
    ],
    "POSTPROCESSING_HOOKS": [],
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",  # plant networks are closed
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None, "deepLinking": True},
}

METIS_MODEL_URL, METIS_MODEL = text("METIS_MODEL_URL"), text("METIS_MODEL")
if METIS_MODEL_URL or METIS_MODEL:
    variables.require("Model help", "METIS_MODEL_URL", "METIS_MODEL")
    variables.address("METIS_MODEL_URL", ("https", "http"), "https://models.example.org/v1")
METIS_MODEL_KEY = text("METIS_MODEL_KEY")
METIS_MODEL_SECONDS = positive_number("METIS_MODEL_SECONDS", 120)

METIS_SWEEP_SECONDS = positive_number("METIS_SWEEP_SECONDS", 30)
METIS_RETRY_SECONDS = positive_number("METIS_RETRY_SECONDS", 30)
METIS_DIGEST_SECONDS = positive_number("METIS_DIGEST_SECONDS", 300)
METIS_CLOCK_LEAP_HOURS = positive_number("METIS_CLOCK_LEAP_HOURS", 168)
CELERY_BROKER_URL = services.broker()
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 5, "socket_timeout": 30}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None  # a worker waits for Redis to come back
CELERY_TASK_IGNORE_RESULT = True
CELERY_BEAT_SCHEDULE_FILENAME = str(METIS_HOME / "celerybeat-schedule")
CELERY_BEAT_SCHEDULE = {
    "sweep": {
        "task": "metis.sweep",
        "schedule": METIS_SWEEP_SECONDS,
        "options": {"expires": 10 * METIS_SWEEP_SECONDS},  # so that none pile up behind an outage
    }
}

# A wheel carries the templates inside this package; a checkout has them beside it.
_TEMPLATES = (
    PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"
)
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_TEMPLATES],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "libraries": {
                "console": "audit.doors.panels",
                "fragment_tags": "fragments.tags",
                "retrieval_tags": "retrieval.admin.panels",
            },
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"

LANGUAGE_CODE = ENGLISH
# A plant's corrections come first, then ours, then Django's; see docs/operating/languages.md.
LOCALE_PATHS = [METIS_HOME / "locale", home.LOCALE_DIR]
LANGUAGES = home.offered_languages(LOCALE_PATHS[0])
LANGUAGE_COOKIE_AGE = 3_600  # it only has to last until they have signed in
TIME_ZONE = variables.time_zone("METIS_TIME_ZONE")
USE_TZ = True

METIS_METRICS_TOKEN = variables.secret("METIS_METRICS_TOKEN", 16)
METIS_METRICS_DIR = METIS_HOME / text("METIS_METRICS_DIR", "metrics")

# Everything goes to stderr: under `metis mcp`, stdout belongs to the protocol.
_FORMATTER = f"metis_site.ops.monitoring.logs.{'Json' if METIS_PRODUCTION else 'Plain'}Formatter"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"discreet": {"()": _FORMATTER}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "discreet"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "axes": {"level": "ERROR"},  # its warnings name whoever mistyped a password
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "metis_site": {"level": "INFO" if METIS_PRODUCTION else "WARNING"},
    },
}

variables.refuse_misspellings()
