import os

from hypothesis import HealthCheck, settings

from support import ROOT

os.environ["XDSL_VERIFY_CACHE"] = str(ROOT / "build/compiled")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
