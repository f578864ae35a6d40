"""Point-to-point messages pair up by tag, within a module."""

from ....semantics.table import add_rule
from ..channels import Receives, Sends

ANY_TAG = -1  # `MPI_ANY_TAG` in both MPICH and Open MPI

add_rule(Sends("tag"), "mpi.send mpi.isend")
add_rule(Receives("tag", wildcard=ANY_TAG), "mpi.recv mpi.irecv")
