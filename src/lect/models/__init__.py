"""The contract that every model keeps."""
