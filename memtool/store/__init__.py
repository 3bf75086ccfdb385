"""A store on disk: its settings, projects, validation, transactions and local records."""
