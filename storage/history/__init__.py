"""Answers searches and the report's queries."""
