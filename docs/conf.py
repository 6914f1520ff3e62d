"""Sphinx settings. The build needs no network."""

import idmfast

project = "idmfast"
release = idmfast.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "literal"

autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    "inherited-members": "object,tuple",  # many queries come from private bases
}

# Types in the docstrings are prose, such as "array of shape (K,)", so they are not made into links.
napoleon_use_param = False
napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]


def skip_scikit_learn(app, what, name, member, skip, options):
    """Leave out the methods from scikit-learn, whose docstrings link into its own manual."""
    module = getattr(member, "__module__", None) or ""
    return True if module.startswith("sklearn.") else None


def setup(app):
    app.connect("autodoc-skip-member", skip_scikit_learn)
