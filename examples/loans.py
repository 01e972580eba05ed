"""Writes the tutorial's simulated loans: `loans.csv` with their outcomes, and `applications.csv` without."""

import numpy as np
import pandas as pd

random = np.random.default_rng(0)


def applicants(count: int, usual_amount: float, online_share: float) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "income": random.lognormal(np.log(42_000), 0.4, count).round(-2).astype(int),
            "amount": random.lognormal(np.log(usual_amount), 0.5, count).round(-2).astype(int),
            "late_payments": random.poisson(0.5, count),
            "years_in_job": random.exponential(6, count).round(1),
            "home": random.choice(["owns", "rents", "other"], count, p=[0.45, 0.45, 0.1]),
            "channel": np.where(random.random(count) < online_share, "online", "branch"),
        }
    )


loans = applicants(3000, usual_amount=9000, online_share=0.3)
burden = np.log(loans.amount / loans.income)
log_odds = (
    -0.9 + 2.2 * burden + 1.1 * loans.late_payments - 0.12 * loans.years_in_job + (loans.home == "rents")
)
loans["defaulted"] = np.where(random.logistic(size=len(loans)) < log_odds, "yes", "no")
loans.to_csv("loans.csv", index=False)

# A year later, people ask for more, and most apply online.
applicants(500, usual_amount=14_000, online_share=0.7).to_csv("applications.csv", index=False)
