"""The command line: arguments in, text out."""

import os

# Before NumPy loads. OpenBLAS's idle threads would otherwise spin, on cores that reading needs.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")  # 2^12 cycles, in place of 2^28
