"""Failures of the store. Their messages are for users, and never hold a password."""


class StoreError(Exception):
    """The store cannot be used; the message names the cause and the fix."""


class StoreUrlError(StoreError):
    """The `store` setting is wrong."""


class StoreUnavailableError(StoreError):
    """The database is down, restarting or locked; trying again may work."""


class LeaseLostError(StoreError):
    """Another run took over while this one was paused or cut off."""
