"""One SQL database, SQLite or PostgreSQL, and the locks that go with it."""
