import json

import numpy as np
import pandas as pd
import pytest

from clustersift.cli.main import main


@pytest.mark.parametrize(
    ("flags", "used", "is_forward"),
    [
        (["--time", "day", "--weight", "w"], ["a", "b"], True),
        (["--as-published"], ["a", "b", "w"], False),
    ],
)
def test_select_takes_a_time_a_weight_and_the_patents_procedure(
    tmp_path, capsys, flags, used, is_forward
):
    table = pd.DataFrame(np.random.default_rng(0).uniform(size=(90, 3)), columns=["a", "b", "w"])
    table = table.assign(day=pd.date_range("2024-01-01", periods=90), y=3 * table.a)
    table.to_csv(tmp_path / "in.csv", index=False)
    main(["select", str(tmp_path / "in.csv"), "--target", "y", "-n", "1", "--json", *flags])
    answer = json.loads(capsys.readouterr().out)
    assert (answer["selected"], answer["columns_used"]) == (["a"], used)
    assert answer["validation"]["on_later_rows"] == is_forward
