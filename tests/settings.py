"""The product's settings, on a database of the tests' own: PostgreSQL if it is installed."""

import atexit
import gc
import os
import shutil
import tempfile

from harweb.bench.processes import find_program, free_port

for name in [name for name in os.environ if name.startswith("HARWEB_")]:
    if name not in ("HARWEB_DATASETS", "HARWEB_TEST_DATABASE", "HARWEB_TEST_DISK"):
        del os.environ[name]
for name in ("DATABASE_URL", "REDIS_URL", "EMAIL_URL"):
    os.environ.pop(name, None)
os.environ["HARWEB_DATA_DIR"] = tempfile.mkdtemp(
    prefix="harweb-tests-", dir=os.environ.get("HARWEB_TEST_DISK")
)
atexit.register(shutil.rmtree, os.environ["HARWEB_DATA_DIR"], ignore_errors=True)
# Tests run side by side, and pools of threads would only fight over the cores.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
gc.set_threshold(50_000, 20, 100)
os.environ["HARWEB_TIME_ZONE"] = "Europe/Berlin"
# Playwright's blocking API keeps an event loop on the tests' thread.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
if find_program("initdb") and os.environ.get("HARWEB_TEST_DATABASE") != "sqlite":
    os.environ["DATABASE_URL"] = f"postgres://harweb@127.0.0.1:{free_port()}/postgres"

from harweb.settings import *  # noqa: E402, F403
from harweb.settings import DATABASE_URL, DATABASES  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if DATABASE_URL:
    # A test is one long transaction, and may well stand idle in it.
    DATABASES["default"]["OPTIONS"]["options"] = "-c jit=off -c random_page_cost=1.1"
else:
    # A file, which a server that a test starts can share.
    DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
# Tables are made straight from the models, which is far quicker. tests/upgrade runs the migrations.
DATABASES["default"].setdefault("TEST", {})["MIGRATE"] = False
