"""Settings come from the environment; docs/deployment.md lists the variables."""

import warnings
from datetime import time
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured
from tzlocal import get_localzone_name

from harweb.core import languages
from harweb.core.addresses import address, public_address
from harweb.core.folders import data_dir, stored_secret_key

# Lets annotations such as ModelAdmin[Ward] run.
django_stubs_ext.monkeypatch()
env = environ.Env()

DATA_DIR = data_dir()
SECRET_KEY = env.str("HARWEB_SECRET_KEY", "") or stored_secret_key(DATA_DIR)
DEBUG = env.bool("HARWEB_DEBUG", False)
DEMO = env.bool("HARWEB_DEMO", False)
RUNS_LISTENERS = env.bool("HARWEB_LISTENERS", True)
TIME_ZONE = env.str("HARWEB_TIME_ZONE", "") or get_localzone_name() or "UTC"
LANGUAGE_CODE = "en-gb"
LANGUAGES = languages.spoken()
LOCALE_PATHS = [languages.LOCALES, languages.compile_into(DATA_DIR / "locale")]
try:
    _changes = env.list("HARWEB_SHIFT_CHANGES", str, ["07:00", "14:00", "22:00"])
    SHIFT_CHANGES = [time.fromisoformat(text.strip()) for text in _changes]
except ValueError:
    raise ImproperlyConfigured("Write HARWEB_SHIFT_CHANGES like 07:00,14:00,22:00.") from None

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "devices",
    "recognition",
    "harweb.forms",
    "harweb.accounts",
    "harweb.access",
    "harweb.alerts",
    "harweb.care",
    "harweb.monitoring",
    "harweb.reports",
    "harweb.records",
    "harweb.integrations",
    "harweb.privacy",
    "harweb.dashboard",
    "harweb.backoffice",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "harweb.core.compression.StaticMiddleware",
    "harweb.core.compression.CompressionMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "harweb.access.stations.StationMiddleware",
    "harweb.core.languages.ChosenLanguageMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "harweb.core.middleware.PageMiddleware",
    "harweb.forms.once.OnceMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "harweb.forms.problems.WrongMethodMiddleware",
    "harweb.records.middleware.AuditMiddleware",
]
ROOT_URLCONF = "harweb.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# --- Embedded or cluster

DATABASE_URL = address(
    "DATABASE_URL", *env.POSTGRES_FAMILY, text=env.str("DATABASE_URL", "").replace("#", "%23")
)
REDIS_URL = address("REDIS_URL", "redis", "rediss", "unix")
CLUSTER = bool(REDIS_URL)
if CLUSTER and not DATABASE_URL:
    raise ImproperlyConfigured("REDIS_URL is set, so DATABASE_URL must name a PostgreSQL database.")

DATABASES: dict[str, dict[str, Any]]
if DATABASE_URL:
    DATABASES = {"default": env.db_url_config(DATABASE_URL) | {"CONN_HEALTH_CHECKS": True}}
    DATABASES["default"]["ENGINE"] = "harweb.postgresql"
    DATABASES["default"]["OPTIONS"] = {
        "pool": {"min_size": 1, "max_size": 12, "timeout": 2, "reconnect_timeout": 2},
        "connect_timeout": 2,
    } | DATABASES["default"].get("OPTIONS", {})
else:
    DATABASES = {
        "default": {
            "ENGINE": "harweb.sqlite",
            "NAME": DATA_DIR / "harweb.sqlite3",
            "OPTIONS": {
                "init_command": (
                    "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON"
                ),
                "transaction_mode": "IMMEDIATE",
                "timeout": 10,
            },
        }
    }

CHANNEL_LAYERS: dict[str, Any] = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
if CLUSTER:
    # The other Redis layer drops messages and forgets groups, both without a word.
    CHANNEL_LAYERS["default"] = {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [REDIS_URL]},
    }

# --- The address that people use

PUBLIC_URL = public_address("HARWEB_URL")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    _host = urlsplit(PUBLIC_URL).hostname or ""
    ALLOWED_HOSTS.append(f"[{_host}]" if ":" in _host else _host)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https://")
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE
SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$"]
SECURE_HSTS_SECONDS = 365 * 24 * 3600
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
METRICS_TOKEN = env.str("HARWEB_METRICS_TOKEN", "")
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        # The hash is of the empty style element that Plotly then fills through the CSSOM.
        "style-src": [SELF, "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"],
        "img-src": [SELF, "data:"],
        "connect-src": [SELF],
        "manifest-src": [SELF],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
        "base-uri": [NONE],
    }
}

# --- Accounts

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "home"
AUTHENTICATION_BACKENDS = ["harweb.accounts.throttling.ThrottledBackend"]

OIDC_RP_CLIENT_ID = env.str("HARWEB_OIDC_CLIENT_ID", "")
if OIDC_RP_CLIENT_ID:
    AUTHENTICATION_BACKENDS.append("harweb.accounts.oidc.Backend")
    OIDC_RP_CLIENT_SECRET = env.str("HARWEB_OIDC_CLIENT_SECRET")
    OIDC_OP_AUTHORIZATION_ENDPOINT = address(
        "HARWEB_OIDC_AUTHORIZATION_URL",
        "https",
        "http",
        text=env.str("HARWEB_OIDC_AUTHORIZATION_URL"),
    )
    OIDC_OP_TOKEN_ENDPOINT = address(
        "HARWEB_OIDC_TOKEN_URL", "https", "http", text=env.str("HARWEB_OIDC_TOKEN_URL")
    )
    OIDC_OP_USER_ENDPOINT = address(
        "HARWEB_OIDC_USERINFO_URL", "https", "http", text=env.str("HARWEB_OIDC_USERINFO_URL")
    )
    OIDC_OP_JWKS_ENDPOINT = address(
        "HARWEB_OIDC_JWKS_URL", "https", "http", text=env.str("HARWEB_OIDC_JWKS_URL")
    )
OIDC_ISSUER = env.str("HARWEB_OIDC_ISSUER", "")
LOGIN_REDIRECT_URL_FAILURE = "/login/?failed"
OIDC_RP_SIGN_ALGO = "RS256"
OIDC_RP_SCOPES = "openid email profile"
OIDC_USE_PKCE = True
OIDC_TIMEOUT = 10

EMAIL_URL = address("EMAIL_URL", "smtp+tls", "smtp+ssl", *env.EMAIL_SCHEMES)
_mail = env.email_url_config(EMAIL_URL or "smtp://localhost:25")
if _mail["EMAIL_PORT"] == 465:
    # That port speaks TLS from its first byte, and would leave STARTTLS waiting.
    _mail |= {"EMAIL_USE_SSL": True, "EMAIL_USE_TLS": False}
vars().update(_mail)
EMAIL_TIMEOUT = 20
if DEMO:
    EMAIL_BACKEND = "django.core.mail.backends.filebased.EmailBackend"
    EMAIL_FILE_PATH = DATA_DIR / "mail"
DEFAULT_FROM_EMAIL = env.str("HARWEB_EMAIL_FROM", "harweb@localhost")

# --- Pages


def widen_worker_scope(headers: Any, path: str, url: str) -> None:
    """An installed app's service worker must cover its pages, and not only /static/js/."""
    if url.endswith("/js/notifier.js"):
        headers["Service-Worker-Allowed"] = "/"


# A wheel holds these two folders inside the package; a checkout has them beside it.
_package = Path(__file__).parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
_plotly = Path(find_spec("plotly").origin).parent  # type: ignore[union-attr, arg-type]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.i18n",
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "harweb.dashboard.context.frame",
            ]
        },
    }
]
CSRF_FAILURE_VIEW = "harweb.forms.problems.csrf_failure"
FORM_RENDERER = "harweb.dashboard.forms.Renderer"
STATIC_URL = "/static/"
# With its version in its address, a browser keeps Plotly's megabytes for good.
PLOTLY_FOLDER = f"plotly-{version('plotly')}"
STATICFILES_DIRS = [_assets / "static", (PLOTLY_FOLDER, _plotly / "package_data")]
WHITENOISE_IMMUTABLE_FILE_TEST = f"^{STATIC_URL}{PLOTLY_FOLDER}/"
WHITENOISE_USE_FINDERS = True
WHITENOISE_ADD_HEADERS_FUNCTION = widen_worker_scope
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")
# harweb.core.middleware limits bodies before Django has read them.
DATA_UPLOAD_MAX_MEMORY_SIZE = None
DATA_UPLOAD_MAX_NUMBER_FILES = 1000

# --- API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "harweb.api.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "harweb.api.paging.Paging",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "DEFAULT_THROTTLE_CLASSES": ["harweb.api.authentication.TokenThrottle"],
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "harweb.api.errors.handle",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "harweb",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": ["harweb.api.schema.add_errors", "harweb.api.schema.mend_any"],
    "ENUM_NAME_OVERRIDES": {
        "AlertKind": "harweb.alerts.models.alerts.rule_choices",
        "RaisedKind": [("call", "call"), ("fall", "fall")],
        "SensorKind": "devices.models.Sensor.Kind",
        "SensorSignal": "devices.models.hardware.sensor_choices",
        "SignalEnum": "devices.models.hardware.signal_choices",
        "PushKind": "harweb.alerts.models.Push.Kind",
        "AlertState": "harweb.alerts.states.State",
        "DeviceState": "devices.models.supply.DeviceState",
        "FaultKind": "devices.models.FaultKind",
    },
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "harweb.core.logs.Formatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        # Its messages quote addresses, which hold passwords. Only its transport reads them.
        "apprise": {"level": "WARNING", "propagate": False},
    },
}
