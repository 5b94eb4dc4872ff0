"""ECG imaging as a prior, a likelihood and an inference."""
