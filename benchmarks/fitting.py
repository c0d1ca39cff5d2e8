"""Logistic regression for the small Author's heads, measured with whole topics left out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

TOPICS = 4  # a word that fewer topics have gets no weight, so that no topic sets one
WORD, MEANING = 0.3, 2.0  # their scales beside a measure's: the smaller, the more held back
FOLDS = 4
INVENTED = "=invented"  # marks an example that the teacher wrote, which is fitted but not measured
SMALLEST = 0.03  # of the weights that are kept


class Example(NamedTuple):
    topic: str
    features: Mapping[str, float]  # a measure's name starts with "="; the others are words
    meaning: Any
    is_true: bool


class Fit(NamedTuple):
    weights: dict[str, float]  # the bias is under ""
    embedding: list[float]

    def odds(self, row: Example) -> float:
        known = sum(self.weights.get(name, 0) * value for name, value in row.features.items())
        return self.weights[""] + known + (row.meaning @ self.embedding if self.embedding else 0)


def fit(rows: Sequence[Example], reach: float = 1) -> Fit:
    """A `reach` under 1 holds words and meaning further back."""
    topics = defaultdict(set)
    for row in rows:
        for name in row.features:
            topics[name].add(row.topic)
    names = ["", *sorted(name for name in topics if len(topics[name]) >= TOPICS)]
    column = {name: place for place, name in enumerate(names)}
    has_measures = any(name[:1] == "=" and name[1:].isalpha() for name in names)
    word, meaning = reach * (WORD if has_measures else 2), reach * MEANING
    scale = np.array([5, *(1 if n[0] == "=" else word for n in names[1:])])
    cells = [
        (place, column[name], value * scale[column[name]])
        for place, row in enumerate(rows)
        for name, value in [("", 1), *row.features.items()]
        if name in column
    ]
    at, of, values = (np.array(each) for each in zip(*cells, strict=True))
    dense = meaning * np.array([() if row.meaning is None else row.meaning for row in rows])
    truth = np.array([row.is_true for row in rows])

    def forward(w: Any) -> Any:
        return np.bincount(at, values * w[of], len(rows)) + dense @ w[len(names) :]

    def back(errors: Any) -> Any:
        return np.append(np.bincount(of, values * errors[at], len(names)), errors @ dense)

    weights = np.zeros(len(names) + dense.shape[1])
    for _ in range(10):  # Newton's method, each step by conjugate gradients
        chance = 1 / (1 + np.exp(-forward(weights)))
        rest = direction = back(truth - chance) - 2 * weights
        for _ in range(25):
            if (size := rest @ rest) < 1e-6:
                break
            bent = back(chance * (1 - chance) * forward(direction)) + 2 * direction
            step = size / (direction @ bent)
            weights, rest = weights + step * direction, rest - step * bent
            direction = rest + rest @ rest / size * direction
    kept = zip(names, (weights[: len(names)] * scale).round(2).tolist(), strict=True)
    return Fit(
        {name: weight for name, weight in kept if abs(weight) >= SMALLEST or not name},
        (weights[len(names) :] * meaning).round(2).tolist(),
    )


def area(rows: Sequence[Example], reach: float = 1) -> float:
    """How often a true example outranks a false one of its topic, which the fit didn't see."""
    topics = sorted({row.topic for row in rows if INVENTED not in row.features})
    areas = []
    for left_out in (topics[fold::FOLDS] for fold in range(FOLDS)):
        fitted = fit([row for row in rows if row.topic not in left_out], reach)
        for own in ([row for row in rows if row.topic == topic] for topic in left_out):
            true, false = (
                np.array([fitted.odds(row) for row in own if row.is_true == side])
                for side in (True, False)
            )
            if true.size and false.size:
                areas.append((np.sign(true[:, None] - false).mean() + 1) / 2)
    return float(np.mean(areas))
