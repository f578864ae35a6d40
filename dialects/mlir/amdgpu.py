"""`amdgpu`: the attribute that memref types carry. No ops."""

from .gpu import keyword_attributes

ATTRIBUTES = keyword_attributes("amdgpu", "address_space")
