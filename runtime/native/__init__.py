"""Code that Numba compiles, imported only when the cache lacks its machine code; and the workspaces that it runs in."""
