"""Chained and unchained MI on the weights of real learners, with ξ estimated from their losses."""

import argparse

from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale

import chaining

NAME = "mi/individual/weights"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real", description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    count = parser.parse_args().runs
    (patients, progress), (cells, diagnoses) = (
        load_diabetes(return_X_y=True),
        load_breast_cancer(return_X_y=True),
    )
    studies = {
        "Ridge, diabetes, d = 10": (
            Ridge(fit_intercept=False),
            patients,
            scale(progress),
            "squared",
        ),
        "Logistic, breast cancer, d = 31": (LogisticRegression(), cells, diagnoses, "logistic"),
    }
    print("| Learner | Gap | Chained | Control | Unchained | Chained / gap | Chained / unchained |")
    print("| --- " * 7 + "|")
    for title, (learner, features, target, loss) in studies.items():
        runs = chaining.collect(
            learner, scale(features), target, m=len(target) // 2, runs=count, loss=loss, rng=0
        )
        report = chaining.compare(runs, NAME)
        chained, plain, gap = report[f"{NAME}/chained"], report[NAME].value, report.gap.value
        figures = (
            gap,
            chained.value,
            chained.control,
            plain,
            chained.value / gap,
            chained.value / plain,
        )
        print(f"| {title} | " + " | ".join(f"{figure:.3g}" for figure in figures) + " |")


if __name__ == "__main__":
    main()
