"""One folder a task, with its heads, losses, decoding, metrics and trainer."""
