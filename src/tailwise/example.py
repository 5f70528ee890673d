"""The built-in example: synthetic insurance claims, with a skewed target, categories and gaps."""

import numpy as np
import pandas as pd

TARGET = "claim"
MODEL_NAME = "synthetic-claims"


def synthetic_claims(rows: int = 4000, seed: int = 0) -> pd.DataFrame:
    """Generated, not real. Most claims are small; injuries at speed make a few that are many times larger."""
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 85, rows)
    value = np.round(rng.lognormal(9.6, 0.5, rows), -2)
    speed = np.round(rng.gamma(4, 11, rows))
    vehicle = rng.choice(4, rows, p=[0.55, 0.25, 0.13, 0.07])
    region = rng.choice(["north", "east", "south", "west", "coast"], rows)
    injury = rng.random(rows) < 1 / (1 + np.exp(5 - speed / 18 - 1.5 * (vehicle == 3)))
    repair = 0.04 * value * (0.4 + speed / 50) * np.array([1.0, 1.2, 1.6, 0.7])[vehicle]
    care = injury * 140 * speed * (1 + np.maximum(age - 55, 0) / 20) * np.where(region == "coast", 1.6, 1.0)
    frame = pd.DataFrame(
        {
            "driver_age": age,
            "vehicle": np.array(["car", "van", "truck", "motorcycle"])[vehicle],
            "vehicle_value": value,
            "region": region,
            "speed": speed,
            "ambulance": np.where(injury ^ (rng.random(rows) < 0.04), "yes", "no"),
            TARGET: np.round((repair + care) * rng.lognormal(0, 0.25, rows), 2),
        }
    )
    for column, share in (("vehicle_value", 0.08), ("speed", 0.05), ("region", 0.03)):
        frame[column] = frame[column].mask(rng.random(rows) < share)
    return frame
