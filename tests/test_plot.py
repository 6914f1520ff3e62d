"""What the plots draw."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from references import assert_close

import idmfast
from idmfast import IBM, IDM, Bracket, ImpreciseMean, Interval, plot


def test_plots_draw_the_models_numbers_on_the_given_axes():
    _, (one, two, three) = plt.subplots(3)
    model = IDM({"a": 1, "b": 5})
    assert plot.intervals(model, ax=one) is one
    assert_close(np.array(one.collections[0].get_segments())[..., 0].T, model.probability())
    assert [label.get_text() for label in one.get_yticklabels()] == ["a", "b"]
    u, upper = plot.cdf(model, "a", ax=two).lines[0].get_data()
    assert_close(upper, model.cdf(u, "a").upper)
    assert plot.density(IBM(0, trials=3), ax=three).get_ylabel() == "density"
    for other in (
        IBM([1, 2], trials=4),
        ImpreciseMean([1], support=(0, 2)),
        Bracket(Interval(1, 2), Interval(0, 3)),
    ):
        assert plot.intervals(other).get_xlabel()
    with pytest.raises(ValueError, match="select one"):
        plot.cdf(model)
    plt.close("all")


@pytest.mark.parametrize("label", ["$", "$$", r"$\frac$ 5", r"a\$b$", "_x"])
def test_labels_in_plots_stay_text(label):
    model = IDM({label: 1, "b": 2, "c": 3}, exhaustive=True)
    tree = idmfast.TreeIDM(idmfast.CategoryTree({"all": [label, "b"]}), [1, 2])
    curve = plot.survival(idmfast.ImpreciseSurvival([1], [1]), label=label, level=None)
    pictures = [
        (ax := plot.simplex(model), ax.texts),
        (ax := plot.cdf(model, label), [ax.xaxis.label]),
        (ax := plot.density(model, label), [ax.xaxis.label]),
        (ax := plot.intervals(model), ax.get_yticklabels()),
        (ax := plot.tree(tree), ax.get_yticklabels()),
        (curve, curve.get_legend().get_texts()),
    ]
    for ax, texts in pictures:
        ax.figure.canvas.draw()
        drawn = [text._preprocess_math(text.get_text()) for text in texts]
        assert any(not is_math and (label in x or repr(label) in x) for x, is_math in drawn)
    plt.close("all")
    assert "mathjax_ignore" in model._repr_html_()
