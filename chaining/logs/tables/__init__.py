"""Tables, from files and data frames. `reader` passes every format through one set of rules."""
