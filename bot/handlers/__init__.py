"""Chat platforms and endpoints. A handler translates in, renders out and decides nothing."""
