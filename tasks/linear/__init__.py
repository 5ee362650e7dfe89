"""What the tasks that label a picture as a whole share: a linear head, its first fit, its batches and its trainer."""
