"""Answers buttons and `/firstfault`. Actions go into the database, so any process may receive them."""
