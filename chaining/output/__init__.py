"""Results in; text, data files, plots and pages out.

`layout` turns a result into a `Document`, which `terminal`, `markup` and `html` render. `data`
exports the fields unrounded, `plots` draws them, and `files` picks among these by suffix.
"""

import lazy_loader

# `chaining.plots` is looked up here, and Matplotlib is slow to import.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["plots"])
