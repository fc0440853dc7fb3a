"""One recipe on the engine for each job. No method imports another."""
