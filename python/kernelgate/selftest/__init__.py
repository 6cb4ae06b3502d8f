"""Planted faults and sound variants of defined operators."""
