"""The site: `sphinx-build --fail-on-warning docs site`, with the group `site` installed.

Neither the build nor the pages load anything from outside.
"""

import re
from importlib.metadata import version as installed_version

from docutils import nodes
from latex2mathml.converter import convert

project = "chained-bounds"
release = installed_version(project)
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]

html_theme = "furo"
html_title = project
html_show_copyright = False
html_math_renderer = "mathml"
html_static_path = ["static"]
html_css_files = ["site.css"]
smartquotes_action = "D"  # quotes stay straight, since many enclose a Python string

# The pages are GitHub's Markdown, with its anchors and its two ways to write a formula.
myst_heading_anchors = 3
myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]

default_role = "literal"
autodoc_default_options = {"members": True, "imported-members": True}
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"
napoleon_numpy_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": "",  # run them all
    "ignore_pattern": "__init__|pytorch_",
    "within_subsection_order": "ExampleTitleSortKey",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
}


def write_formula(translator, node):
    """As MathML, which a browser shows with no script."""
    display = "block" if isinstance(node, nodes.math_block) else "inline"
    formula = convert(node.astext(), display=display)
    # A browser would put as much space around a slash as around a plus.
    translator.body.append(formula.replace("<mo>&#x0002F;", '<mo lspace="0" rspace="0">&#x0002F;'))
    raise nodes.SkipNode


def keep_signs(app, what, name, documented, options, lines):
    """In a docstring, bars, stars and colons are text, and not markup."""
    for index, line in enumerate(lines):
        if not line.lstrip().startswith((">>>", "...")):
            lines[index] = re.sub(r"(`[^`]*`)|([|*])", lambda m: m[1] or "\\" + m[2], line)
    if what in ("attribute", "property") and lines:
        lines[0] = f": {lines[0]}"  # Napoleon takes what precedes the first colon for a type


def setup(app):
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
    app.connect("autodoc-process-docstring", keep_signs, priority=400)  # before Napoleon
