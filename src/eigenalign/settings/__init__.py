"""The typed config. Its defaults, and what each key means, are in config.yaml."""
