"""The kinds of fitted clusters that a model can hold."""

from typing import TypeAlias

from clustersift.kernel.assigner import KernelAssigner
from clustersift.kmeans.assigner import Assigner

AnyAssigner: TypeAlias = Assigner | KernelAssigner
