"""Describes the JSON API as an OpenAPI document."""
