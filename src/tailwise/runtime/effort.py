"""Roughly how long a model takes over one row of a batch, from its size alone, and so the same on every machine."""

from typing import Any

from .encoding import Encoding
from .learners.boosters import LightGBM, XGBoost
from .learners.foreign import Foreign
from .learners.kernels import Kernel, Neighbours
from .learners.members import Network, Ramped
from .learners.ordered import LeafBins, Ordinal
from .learners.trees import Forest, ObliviousTrees
from .sparse_encoding import SparseEncoding
from .storage import contents


def microseconds(root: Any) -> float:
    return sum(map(_own, contents(root)))


def _own(part: Any) -> float:
    match part:
        case LightGBM():
            return 0.11 * part.file.count(b"\nTree=")
        case XGBoost():
            return 0.025 * part.file.count(b"tree_param")
        case ObliviousTrees():
            return 0.003 * part.features.size
        case Forest():
            return 0.33 * len(part.roots)
        case Network():
            return 6e-5 * sum(weights.size for weights in part.weights) + 0.003 * sum(map(len, part.biases))
        case Kernel() | Neighbours():
            return len(part.points) * (0.004 + 4e-5 * part.points.shape[1])
        case Ramped():
            return 0.005 * len(part.features)
        case Encoding():
            return 0.02 * len(part.sources)
        case SparseEncoding():
            return 1 + 0.005 * len(part.numbers)
        case LeafBins() | Ordinal():
            return 5.0
        case Foreign():
            return 50.0
    return 0.1
