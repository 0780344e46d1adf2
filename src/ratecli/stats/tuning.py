"""The best of the settings that were tried at each size."""

import numpy as np

from ratecli.arrays import Array, Index, Mask
from ratecli.stats.copies import combined


def winners(place: Index, setting: Index, errors: Array) -> Mask:
    """The runs of the setting with the least mean log error in its place.

    A setting with a run that diverged, whose error is NaN, loses to any other.
    """
    trial = combined(place, setting)
    means = np.bincount(trial, np.nan_to_num(np.log(errors), nan=np.inf)) / np.bincount(trial)
    order = np.lexsort((trial, means[trial], place))
    return np.isin(trial, trial[order[np.unique(place[order], return_index=True)[1]]])
