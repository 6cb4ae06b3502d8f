"""`verify_model`: records one run of a model, and judges each call of a module by itself."""
