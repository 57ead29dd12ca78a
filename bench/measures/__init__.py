"""The measurements. Each module has a `measure(run)` that yields tables."""
