"""Small tables whose rule is known."""

import numpy as np
import pandas as pd

HOUSE = {"area": 100, "district": "centre", "luck": 0.5}
PATIENTS = [{"marker": marker, "luck": 0.5} for marker in np.linspace(-2, 3, 21).tolist()]


def houses(rows=300, seed=0):
    """2,000 a square metre, and 50,000 more in the centre."""
    random = np.random.default_rng(seed)
    area, district = random.uniform(30, 200, rows).round(1), random.choice(["centre", "north", "south"], rows)
    price = 2000 * area + 50_000 * (district == "centre") + random.normal(0, 5000, rows)
    return pd.DataFrame(
        {"area": area, "district": district, "luck": random.random(rows).round(3), "price": price.round()}
    )


def patients(rows=300, seed=0):
    """Three in ten are ill, which raises the marker."""
    random = np.random.default_rng(seed)
    ill = random.random(rows) < 0.3
    marker, luck = random.normal(1.5 * ill, 0.8).round(3), random.random(rows).round(3)
    return pd.DataFrame({"marker": marker, "luck": luck, "state": np.where(ill, "ill", "well")})


def normal(rows, columns, seed=0):
    """Standard-normal columns with these names, and a generator for what else is needed."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.normal(size=(rows, len(columns))), columns=list(columns)), random


def rare_events(rows=2000, labels=("no", "yes"), seed=0):
    """About one row in twenty has the second label, likelier with `a`."""
    frame, random = normal(rows, "ab", seed)
    happens = random.random(rows) < 1 / (1 + np.exp(4 - 1.6 * frame.a))
    return frame.assign(y=np.where(happens, labels[1], labels[0]))
