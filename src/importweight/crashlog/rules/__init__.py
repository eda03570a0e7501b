"""The rules, one module a kind of failure. Each has `find(log)`, which yields its suspicions."""
