"""Settings, baselines, the cache and the verdict of `check`."""
