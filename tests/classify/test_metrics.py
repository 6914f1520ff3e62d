import numpy as np
import pandas as pd
from references import assert_close

from idmfast.classify import (
    set_report,
)


def test_set_report():
    sets = [[1, 0, 0], [0, 1, 0], [1, 1, 0], [1, 1, 1], [1, 1, 0]]
    report = set_report(pd.Series(list("aaba?")), np.array(sets, bool), ["a", "b", "c"])
    assert_close([report.determinacy, report.single_accuracy], [0.4, 0.5])
    assert_close([report.set_accuracy, report.set_size], [2 / 3, 7 / 3])
    assert_close(5 * report.discounted_accuracy, 1 + 1 / 2 + 1 / 3)
    assert_close(
        [5 * report.u65, 5 * report.u80], [1.65 + 1.6 / 3 - 0.6 / 9, 1.8 + 2.2 / 3 - 1.2 / 9]
    )
    assert set_report([0], [[True, False]], [0, 1]).set_size is None
