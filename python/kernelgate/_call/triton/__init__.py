"""What checking a Triton kernel without a GPU needs."""
