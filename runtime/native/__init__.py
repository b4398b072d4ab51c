"""Code that Numba compiles, which is imported only when the cache lacks its machine code.

Beside it stand the records that it is handed and the workspaces that it runs in. Those import no Numba.
"""
