"""All that depends on xDSL's insides. No other module patches xDSL or uses its private names.

- `patches`: the ways to change one of xDSL's classes in place.
- `private`: public names for the private ones that we need.
"""

from .patches import *  # noqa: F403
from .private import *  # noqa: F403
