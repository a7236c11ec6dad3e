"""Frames, lazy frames and matrices behind one interface, so that each job is written once."""

from clustersift.jobs.dataset.base import Dataset, Prepared, TableLike
from clustersift.jobs.dataset.frames import FrameData
from clustersift.jobs.dataset.matrices import MatrixData
from clustersift.jobs.dataset.opening import open_dataset

__all__ = ["Dataset", "FrameData", "MatrixData", "Prepared", "TableLike", "open_dataset"]
