"""Turns a PyTorch function into a graph. Only this package imports PyTorch as it loads."""
