"""Whether a plan is safe."""
