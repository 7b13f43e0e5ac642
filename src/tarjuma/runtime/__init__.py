"""The lowest layer: JIT compilation, parallel execution, storage, files, arrays and errors."""
