"""Buttons and `/firstfault`. Acts go into the database, so it does not matter which process receives them."""
