"""Decoding, resizing, result types and drawing. Imports torch only to run an ExecuTorch file."""
