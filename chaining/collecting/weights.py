"""The weights of a fitted scikit-learn model, where they determine its predictions."""

from typing import Any

import numpy as np


def weights_of(model: Any, classes: np.ndarray | None) -> np.ndarray | None:
    """Coefficients on the raw features, then intercepts. None for a model that has none."""
    model = getattr(model, "best_estimator_", model)
    *transforms, last = [step for _, step in model.steps] if hasattr(model, "steps") else [model]
    if classes is not None and len(getattr(last, "classes_", classes)) != len(classes):
        return None
    if hasattr(last, "coefs_") and not transforms:
        return np.concatenate([np.ravel(layer) for layer in last.coefs_ + last.intercepts_])
    if not hasattr(last, "coef_"):
        return None
    coef = np.atleast_2d(last.coef_.toarray() if hasattr(last.coef_, "toarray") else last.coef_)
    intercept = np.zeros(len(coef)) + getattr(last, "intercept_", 0)
    for transform in reversed(transforms):
        if (scaling := _scaling(transform)) is None:
            return None
        factor, shift = scaling
        coef, intercept = coef * factor, intercept + (coef * shift).sum(axis=1)
    return np.concatenate([coef.ravel(), intercept])


def _scaling(step: Any) -> tuple[Any, Any] | None:
    """(a, b) for a step that maps each feature x to a x + b."""
    from sklearn import preprocessing

    match step:
        case None | "passthrough":
            return 1, 0
        case preprocessing.MinMaxScaler(clip=False):
            return step.scale_, step.min_
        case preprocessing.MaxAbsScaler() if not getattr(step, "clip", False):
            centre = 0
        case preprocessing.StandardScaler():
            centre = step.mean_ if step.with_mean else 0
        case preprocessing.RobustScaler():
            centre = step.center_ if step.with_centering else 0
        case _:
            return None
    factor = 1 if step.scale_ is None else 1 / step.scale_
    return factor, -centre * factor
