import threading

# A run or a trace patches Triton and sets PyTorch's flags, and then puts them back. Those are the
# whole process's, so threads take turns.
one_at_a_time = threading.RLock()
