"""Op definitions: `check`, `plan`, and in `mlir` what xDSL lacks of MLIR 22."""


class UnsupportedRelease(ImportError):
    """Our patches do not fit the installed xDSL. It is defined here, where no xDSL is imported."""

    @staticmethod
    def because_of(cause: Exception) -> "UnsupportedRelease":
        """The error for users, when patching or importing has raised `cause`."""
        from importlib.metadata import version

        return UnsupportedRelease(
            f"xdsl-verify does not fit xDSL {version('xdsl')} ({type(cause).__name__}: {cause}). "
            "Install a newer xdsl-verify, or an xDSL from 0.69 to 0.75"
        )
