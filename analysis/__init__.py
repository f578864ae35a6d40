"""Facts about IR: dominance, aliasing and liveness, value bounds."""
