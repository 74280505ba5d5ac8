"""What users measure and merge codes with today: krippendorff and crowd-kit, on pandas."""

import pandas as pd


def alpha(table, level="nominal"):
    """Alpha alone, with no interval. Counting by item is krippendorff's quickest way in."""
    import krippendorff
    import numpy as np

    item, items = pd.factorize(table["item"])
    label, labels = pd.factorize(table["label"], sort=True)
    counts = np.bincount(item * len(labels) + label, minlength=len(items) * len(labels))
    return krippendorff.alpha(
        value_counts=counts.reshape(len(items), -1),
        value_domain=labels.to_numpy(),
        level_of_measurement=level,
    )


def alpha_file(source):
    print(alpha(pd.read_csv(source)))


def merge(table, method="DawidSkene"):
    from crowdkit import aggregation

    renamed = table.rename(columns={"item": "task", "coder": "worker"})
    return getattr(aggregation, method)().fit_predict(renamed)


def merge_file(source, output):
    merge(pd.read_csv(source)).to_csv(output)
