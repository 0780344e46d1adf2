"""A user's model that fits itself, as scikit-learn's do."""

import numpy as np
import torch

from ratecli.arrays import Array
from ratecli.core.subject import Job
from ratecli.errors import InputError
from ratecli.subjects.common.fitted import Fitted
from ratecli.subjects.common.learner import Learner
from ratecli.subjects.common.split import Split
from ratecli.subjects.model.maker import Maker


def fit(learner: Learner, job: Job, maker: Maker) -> Fitted:
    """It gets copies of the points, which other jobs share."""
    torch.set_flush_denormal(False)  # under which SciPy's k-d tree crashes on repeated values
    x, y = Split(learner, job.seed, job.size).training
    estimator = maker.make(learner.dimension, learner.width_at(job.size), job.seed)
    with maker.blamed(f"to fit {len(y):,} points", "Mend it, or choose other sizes"):
        estimator.fit(x.copy(), y.copy())

    def predict(x: Array) -> Array:
        with maker.blamed(f"to predict from {len(y):,} points", "Mend it, or choose other sizes"):
            values = np.asarray(estimator.predict(x.copy()), np.float64)
        if values.shape not in ((len(x),), (len(x), 1)):
            raise InputError(
                f"The model {maker.reference} predicted the shape {values.shape} for {len(x):,} "
                "points. It must give one number for each."
            )
        return values.reshape(len(x))

    return Fitted(predict)
