"""What `init` and `check` do: from unknown files to a config, and from a config to how it reads."""
