"""The compiled kernels. Each NAME.pyx has its C interface in NAME.pxd, and a stub in NAME.pyi."""
