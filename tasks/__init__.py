"""One folder a task, found through the registry. Distillation and multitask combine any of them."""
