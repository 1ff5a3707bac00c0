"""`python -m pytmva`."""

from pytmva.cli import main

if __name__ == "__main__":  # a worker process imports this module too
    main(prog_name="pytmva")
