"""Checks a framework's own operators. Run it as `python -m kernelgate.audit FRAMEWORK`."""
