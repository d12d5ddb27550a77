"""Array operations that parsers and planners share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracemix.traces.table import Mask


def starts_group(group: NDArray[Any]) -> Mask:
    """Where a run of equal values begins."""
    first = np.ones(len(group), bool)
    first[1:] = group[1:] != group[:-1]
    return first
