"""The team's documents and memories: reading them, searching them, and answering from them."""
