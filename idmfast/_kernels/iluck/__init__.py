"""Generalised iLUCK models."""
