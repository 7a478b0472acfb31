"""C primitives that ship with the generated code, and the drivers that test it."""
