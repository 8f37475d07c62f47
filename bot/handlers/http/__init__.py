"""The HTTP API, for scripts, pipelines and portals."""
