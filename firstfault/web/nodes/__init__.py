"""Shows each node's record over the last weeks, from the database."""
