"""Takes routed rows from the outbox to the sinks, neither losing nor repeating them."""
