"""What the tasks that label a picture as a whole share: the head, its first fit, batches and the trainer."""
