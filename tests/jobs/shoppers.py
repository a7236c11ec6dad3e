"""A generated shop's customers, with columns to fit on and columns to describe."""

import numpy as np
import pandas as pd


def shoppers(n_rows=600, seed=0):
    """Give the table and each row's group. Region and Balance have nothing to do with those."""
    rng = np.random.default_rng(seed)
    group = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])

    def around(*typical):
        return (np.array(typical)[group] * rng.lognormal(0, 0.12, n_rows)).round().astype(int)

    frame = pd.DataFrame(
        {
            "ID": 500_000 + rng.permutation(n_rows),
            "MntWines": around(40, 200, 900),
            "MntMeat": around(30, 300, 700),
            "NumWebPurchases": around(10, 60, 30),
            "Income": around(30_000, 50_000, 80_000),
            "Response": (rng.random(n_rows) < np.array([0.1, 0.1, 0.5])[group]).astype(int),
            "Region": rng.choice(["North", "South", "West"], n_rows),
            "Balance": rng.normal(0, 100, n_rows).round(2),
        }
    )
    return frame, group
