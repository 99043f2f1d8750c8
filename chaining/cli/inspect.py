"""`chaining inspect`."""

import chaining
from chaining.cli.options import Json, Log
from chaining.cli.outputs import emit


def inspect(log: Log, as_json: Json = False) -> None:
    """Say what a log holds, and which bounds it supports."""
    from chaining.output.inventory import inventory_tables, take_inventory

    inventory = take_inventory(chaining.load(log))
    emit(inventory, inventory_tables(inventory), as_json)
