import numpy as np
import pandas as pd
import pytest

from clustersift import cluster_table


def test_fractions_in_place_of_percentages_are_refused(tmp_path):
    rng = np.random.default_rng(0)
    share = np.concatenate([rng.integers(10, 30, 40), rng.integers(70, 90, 40)])
    table = pd.DataFrame({"share": [f"{value}%" for value in share], "size": rng.normal(size=80)})
    result = cluster_table(table, 2)
    np.testing.assert_array_equal(result.predict(table.assign(share=share)), result.labels)
    table.assign(share=share / 100).to_excel(tmp_path / "next.xlsx", index=False)
    with pytest.raises(ValueError, match="'share' in percent"):
        result.predict(tmp_path / "next.xlsx")
