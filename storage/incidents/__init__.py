"""Writes incidents, their timelines, and what people do about them."""
