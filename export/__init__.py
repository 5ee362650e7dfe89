"""ONNX, LiteRT and ExecuTorch files, INT8, and the checks that they pass before they are written."""
