"""One function a command. Torch is imported only when a command needs it."""
