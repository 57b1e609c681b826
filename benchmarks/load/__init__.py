"""A seeded cluster that does not exist: its objects, their lives, and an API server that streams them."""
