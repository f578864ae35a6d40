"""StableHLO for one device, with the meaning that its specification gives.

Where the specification leaves a result to the implementation, it is that of XLA.
"""

from . import contractions as contractions
from . import control as control
from . import elementwise as elementwise
from . import indexing as indexing
from . import layout as layout
from . import linear_algebra as linear_algebra
from . import normalization as normalization
from . import random_bits as random_bits
from . import reductions as reductions
from . import sorting as sorting
