"""The kinds of fitted clusters that a model can hold."""

from typing import TypeAlias

from clustersift.choosing.prototypes import PrototypeAssigner
from clustersift.choosing.wide.assigner import DirectionAssigner
from clustersift.choosing.wide.text.topics import TopicAssigner
from clustersift.kernel.assigner import KernelAssigner
from clustersift.kmeans.assigner import Assigner
from clustersift.mixture.assigner import MixtureAssigner

AnyAssigner: TypeAlias = (
    Assigner
    | KernelAssigner
    | MixtureAssigner
    | PrototypeAssigner
    | DirectionAssigner
    | TopicAssigner
)
