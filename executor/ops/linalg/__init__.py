"""The ops that run a body at every point of a box: as whole-array calls, or else as loops."""

from importlib import import_module

import_module(".emitters", __name__)
