"""Point-to-point messages pair up by tag, within a module."""

from xdsl.dialects import mpi

from ....semantics.table import attach
from ..channels import Receives, Sends

ANY_TAG = -1  # `MPI_ANY_TAG` in both MPICH and Open MPI

for _op_class in (mpi.SendOp, mpi.IsendOp):
    attach(_op_class, Sends("tag"))
for _op_class in (mpi.RecvOp, mpi.IrecvOp):
    attach(_op_class, Receives("tag", wildcard=ANY_TAG))
