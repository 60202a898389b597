"""Types, names and the queries of a tensor."""
