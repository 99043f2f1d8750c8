"""The weights of a fitted model, if they reproduce its predictions."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse, special

from chaining.logs.tensors import untensored

Layer = tuple[np.ndarray, np.ndarray]  # (inputs, outputs) coefficients, and the intercepts

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda z: z,
    "logistic": special.expit,
    "relu": lambda z: np.maximum(z, 0),
    "tanh": np.tanh,
}


def weights_of(
    model: Any, X: Any, output: np.ndarray, classes: np.ndarray | None
) -> np.ndarray | None:
    """Coefficients on the raw features, then intercepts; or None if those do not give `output`.

    `output` is what the model returned for X: values, scores, probabilities or classes.
    """
    model = getattr(model, "best_estimator_", model)
    *transforms, last = [step for _, step in model.steps] if hasattr(model, "steps") else [model]
    if classes is not None and len(getattr(last, "classes_", classes)) != len(classes):
        return None
    try:
        layers = _layers(last)
        given = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(untensored(X))
        features = given.astype(float)  # a copy, as a transform may write to X
        if transforms:
            layers[0] = _on_raw_features(layers[0], features, model[:-1].transform(X))
        scores = features @ layers[0][0] + layers[0][1]
        for coef, intercept in layers[1:]:
            scores = ACTIVATIONS[last.activation](scores) @ coef + intercept
    except (AttributeError, LookupError, TypeError, ValueError):  # no such weights fit X
        return None
    single = np.float32 in (output.dtype, given.dtype, _layers(last)[0][0].dtype)
    precision = np.sqrt(np.finfo(np.float32 if single else np.float64).eps)
    if not _reproduces(scores, output, getattr(last, "classes_", None), precision):
        return None
    coefs = [coef if hasattr(last, "coefs_") else coef.T for coef, _ in layers]
    return np.concatenate([part.ravel() for part in coefs + [bias for _, bias in layers]])


def _layers(model: Any) -> list[Layer]:
    if hasattr(model, "coefs_"):
        return list(zip(model.coefs_, model.intercepts_, strict=True))
    coef = np.atleast_2d(_dense(model.coef_))
    return [(coef.T, np.zeros(len(coef)) + getattr(model, "intercept_", 0))]


def _on_raw_features(layer: Layer, raw: Any, transformed: Any) -> Layer:
    """Fold a transform into the layer, assuming that it scales and shifts each feature alone."""
    (low, high), (new_low, new_high) = _ends(raw), _ends(transformed)
    if low.shape != new_low.shape:
        raise ValueError("the transform changes the number of features")
    factor = np.divide(new_high - new_low, high - low, out=np.ones(len(low)), where=high > low)
    coef, intercept = layer
    return coef * factor[:, None], intercept + (new_low - factor * low) @ coef


def _ends(X: Any) -> tuple[np.ndarray, np.ndarray]:
    X = X.astype(float) if sparse.issparse(X) else np.asarray(X, float)
    return _dense(X.min(axis=0)).ravel(), _dense(X.max(axis=0)).ravel()


def _dense(array: Any) -> np.ndarray:
    return array.toarray() if sparse.issparse(array) else np.asarray(array)


def _reproduces(scores: np.ndarray, output: np.ndarray, classes: Any, precision: float) -> bool:
    output = output.reshape(len(scores), -1)
    slack = precision * np.abs(scores).max()
    if output.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            for values in _link_values(scores):
                error = slack + precision * np.abs(output).max()
                if values.shape == output.shape and np.abs(values - output).max() <= error:
                    return True
    if np.ndim(classes) != 1 or output.shape[1] != 1:
        return False
    chosen = output == np.asarray(classes)
    for each in _class_scores(scores, len(classes)):
        best = each >= each.max(axis=1, keepdims=True) - slack
        if each.shape == chosen.shape and (best & chosen).any(axis=1).all():
            return True
    return False


def _link_values(scores: np.ndarray) -> Iterator[np.ndarray]:
    """The numbers that scores can stand for, by the usual link functions."""
    yield scores
    yield np.exp(scores)
    yield 1.0 * (scores > 0)
    yield special.expit(scores)
    yield special.softmax(_one_per_class(scores), axis=1)
    yield special.softmax(special.log_expit(scores), axis=1)  # each class against the rest


def _class_scores(scores: np.ndarray, classes: int) -> Iterator[np.ndarray]:
    """Numbers that are greatest at the predicted class."""
    yield _one_per_class(scores)
    if classes > 2 and scores.shape[1] == classes * (classes - 1) // 2:  # each pair has a vote
        first, second = np.eye(classes)[np.transpose(list(combinations(range(classes), 2)))]
        yield (scores > 0) @ first + (scores <= 0) @ second


def _one_per_class(scores: np.ndarray) -> np.ndarray:
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores
