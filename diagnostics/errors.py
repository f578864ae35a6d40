"""The error of a job that cannot be done, for a reason that is no fault of the program."""


class CommandError(Exception):
    """The command cannot do its job: exit status 2. The message is all that the user is shown."""
