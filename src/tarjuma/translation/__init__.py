"""The engine-independent translation pipeline: segment, match the memory, translate, join."""
