"""How models and results show in a notebook."""

import numpy as np
from scipy import sparse

from idmfast import IBM, IDM, Bracket, Interval


def test_notebook_tables_are_short_and_escaped():
    assert "<td>&lt;b&gt;</td><td>0.5</td><td>1</td>" in IDM({"<b>": 2})._repr_html_()
    large = (
        IDM(sparse.eye_array(10**5)),
        IDM(np.ones((9, 9, 9))),
        IBM(np.ones(99), trials=3),
        Interval(np.ones((9, 9)), 2),
    )
    for value in large:
        assert value._repr_html_().count("<tr>") == 13
    assert "outer upper" in Bracket(Interval(1, 2), Interval(0, 3))._repr_html_()
