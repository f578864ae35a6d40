"""Op definitions: `check`, `plan`, and in `mlir` what xDSL lacks of MLIR 22."""
