"""From a 12-lead ECG to the diffusivities of the ventricles."""
