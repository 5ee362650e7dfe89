"""The one training loop, optimisers, model files, the run folder and the report. Knows no task."""
