"""Makes signals of what the readers found: merges repeats, and infers namespaces, owners and the time of the paste."""
