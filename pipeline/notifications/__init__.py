"""The outbox, and sending its messages through Apprise."""
