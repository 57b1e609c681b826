"""What the correlator remembers of a cluster. Every store here is bounded by the live objects or by a cap."""
