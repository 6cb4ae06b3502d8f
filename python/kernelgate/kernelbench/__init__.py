"""Judges a solution to one of KernelBench's problems. Run it as a module."""
