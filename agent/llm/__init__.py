"""Chat models: their settings, providers, fallback and budget."""
