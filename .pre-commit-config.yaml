# These run the tools of the development environment, so activate it before you commit.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types: [python]
      - id: importweight
        name: importweight
        entry: importweight check samples/pool
        args: [--max-worker, 60MiB, --forbid, torch, --forbid, numpy]
        language: system
        always_run: true
        pass_filenames: false
