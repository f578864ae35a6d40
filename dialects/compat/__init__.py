"""All that depends on xDSL's insides. No other module patches xDSL or uses its private names.

- `patches`: the ways to change one of xDSL's classes in place.
- `private`: public names for the private ones that we need.
- `releases`: where the releases of xDSL differ.
- `undo`: how patches are taken back when they do not fit.
"""

from .patches import *  # noqa: F403
from .private import *  # noqa: F403
from .releases import *  # noqa: F403
from .undo import *  # noqa: F403
