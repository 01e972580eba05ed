"""A small table with three targets: two classes, three classes and a number."""

import numpy as np
import pandas as pd

TARGETS = ["late", "size", "cost"]


def orders(rows=120, seed=0):
    random = np.random.default_rng(seed)
    distance, weight = random.normal(size=(2, rows)).round(3)
    by_air = random.random(rows) < 0.5
    return pd.DataFrame(
        {
            "distance": distance,
            "weight": weight,
            "carrier": np.where(by_air, "air", "road"),
            "late": np.where(distance - by_air + random.normal(0, 0.4, rows) > -0.5, "yes", "no"),
            "size": np.array(["small", "medium", "large"])[np.digitize(weight + distance / 2, [-0.5, 0.5])],
            "cost": (20 + 3 * distance + 2 * weight + 4 * by_air + random.normal(0, 0.3, rows)).round(2),
        },
        index=np.arange(rows)[::-1],
    )
