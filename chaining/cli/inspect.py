"""`chaining inspect`."""

from chaining.cli.options import Json, Log


def inspect(log: Log, as_json: Json = False) -> None:
    """Say what a log holds, and which bounds it supports."""
    from chaining.cli.outputs import emit
    from chaining.logs import load
    from chaining.output.inventory import take_inventory
    from chaining.output.layout import layout

    inventory = take_inventory(load(log))
    emit(inventory, layout(inventory), as_json)
