"""`python -m importweight`."""

from importweight.cli import main

if __name__ == "__main__":
    main()
