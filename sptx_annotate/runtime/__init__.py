"""Model bundles and ONNX Runtime: sequences in, tracks out."""
