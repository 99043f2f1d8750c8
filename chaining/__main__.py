"""`python -m chaining` is the `chaining` command."""

from chaining.cli import main

if __name__ == "__main__":
    main()
