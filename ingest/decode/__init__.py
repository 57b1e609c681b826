"""Decodes Kubernetes JSON into signals."""
