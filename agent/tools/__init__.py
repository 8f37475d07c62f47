"""What the model and the commands can call: a schema, a description, and one call below."""
