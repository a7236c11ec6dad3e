"""Draw the picture of docs/kernel.md: `python -m benchmarks.kernel_picture`."""

from pathlib import Path
from statistics import mean

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_iris

from benchmarks.kernel import IRIS_KERNEL, N_SEEDS, RING_KERNEL, patent_comparison, patent_methods
from benchmarks.kernel_shapes import patent_rings

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "kernel-comparison.png"
COLOURS = np.array(["#0072b2", "#e69f00", "#009e73"])


def main() -> None:
    scores = patent_comparison()
    examples = {
        "Rings": (patent_rings(0).X, 2, RING_KERNEL, [0, 1], "Rings"),
        "Iris": (load_iris().data, 3, IRIS_KERNEL, [2, 3], "Iris: petal length and width"),
    }
    figure = Figure(figsize=(11, 5.4), layout="constrained")
    for row, name in zip(figure.subplots(2, 5), examples, strict=True):
        X, k, kernel, shown, label = examples[name]
        row[0].set_ylabel(label)
        for ax, method in zip(row, scores[name], strict=True):
            runs = scores[name][method]
            seed = int(np.argmin(runs))
            X = patent_rings(seed).X if name == "Rings" else X
            labels = patent_methods(k, kernel, seed)[method].fit_predict(X)
            ax.scatter(*X[:, shown].T, c=COLOURS[labels], s=12)
            ax.set(xticks=[], yticks=[], box_aspect=1, title=method)
            ax.set_xlabel(f"ARI: mean {mean(runs):z.2f}, worst {min(runs):z.2f}")
    figure.suptitle(f"Each method's worst run of {N_SEEDS}")
    PICTURE.parent.mkdir(exist_ok=True)
    figure.savefig(PICTURE, dpi=100)


if __name__ == "__main__":
    main()
