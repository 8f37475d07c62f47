"""Other systems' tools, through the Model Context Protocol."""
