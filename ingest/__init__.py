"""Turns a cluster or a file into signals. Kubernetes JSON stops here."""
