import numpy as np
import pandas as pd
import pytest

from clustersift.tables.reading import open_table


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes, and give the path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def opened(saved):
    return lambda content, **options: open_table(saved(content), **options)


@pytest.fixture
def customers():
    rng = np.random.default_rng(0)
    n = 60
    return pd.DataFrame(
        {
            "customer_id": [f"{i:04}" for i in range(1, n + 1)],
            "city": rng.choice(["Köln", "München", "New York"], n),
            "joined": pd.date_range("2024-01-05", periods=n, freq="3D"),
            "balance": rng.normal(0, 3000, n).round(2),
            "visits": rng.integers(500, 4000, n),
            "active": rng.choice([True, False], n),
        }
    )
