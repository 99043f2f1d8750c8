"""Results in; text, data files, plots and pages out.

`layout` turns a result into a `Document`, which `terminal`, `markup` and `html` render. `data`
exports the fields unrounded, `plots` draws them, and `files` picks among these by suffix.
"""
