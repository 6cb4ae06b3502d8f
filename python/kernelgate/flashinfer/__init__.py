"""Judges solutions against FlashInfer Trace definitions: `python -m kernelgate.flashinfer`."""
