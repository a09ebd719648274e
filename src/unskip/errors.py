"""Errors that end a command. Each message says what happened and what to do."""


class UnskipError(Exception):
    """Wrong usage or settings, unless a subclass says otherwise."""

    status = 2


class RefusedError(UnskipError):
    """The command would have to act without proof, or could lose work."""

    status = 1


class JobError(UnskipError):
    """A job could not run."""

    status = 3


class LostError(JobError):
    """The way to a job broke. That says nothing of the test that was running."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"the connection to it keeps breaking ({cause.rstrip('.')}). Mend that, and run again.")
        self.cause = cause
