"""For plugin authors: `plugin new` and `plugin check`. `noisybench.kit` exports the public names."""
