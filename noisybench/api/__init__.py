"""The public functions, which `noisybench` exports and the command line calls."""
