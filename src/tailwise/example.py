"""Generated tables, for the built-in example and the manual. None of it is real data."""

import numpy as np
import pandas as pd

__all__ = ["synthetic_assays", "synthetic_claims", "synthetic_policies"]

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


def synthetic_policies(rows: int = 20_000, seed: int = 0) -> pd.DataFrame:
    """Motor policies, each insured for part of a year (`years`). About 93 % have no claim, and so a `cost` of 0."""
    rng = np.random.default_rng(seed)
    age, power = rng.integers(18, 85, rows), np.round(rng.lognormal(4.4, 0.35, rows))
    value, years = np.round(rng.lognormal(9.6, 0.5, rows), -2), np.round(rng.uniform(0.02, 1.4, rows).clip(max=1), 3)
    area, use = rng.integers(5, size=rows), rng.choice(3, rows, p=[0.7, 0.2, 0.1])
    frequency = (
        0.05 * (1 + 2.5 * np.exp((18 - age) / 8)) * (power / 80) ** 0.7 * 1.22**area * np.array([1, 1.3, 1.9])[use]
    )
    claims = rng.poisson(frequency * years)
    columns = {
        "driver_age": age,
        "power": power,
        "vehicle_value": value,
        "area": np.array(["rural", "village", "town", "suburb", "city"])[area],
        "use": np.array(["private", "commuting", "business"])[use],
        "years": years,
    }
    return pd.DataFrame(columns | {"cost": np.round(rng.gamma(0.8 * claims, 2500 * (value / 15_000) ** 0.6), 2)})


def synthetic_assays(rows: int = 600, seed: int = 0) -> pd.DataFrame:
    """Compounds with 40 fingerprint bits, and their `potency_a` and `potency_b`, each measured for most of them."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(0).laplace(0, 0.25, (40, 2))
    bits = (rng.random((rows, 40)) < 0.2).astype(int)
    potency = 6 + bits @ effects + 1.5 * bits[:, [0, 2]] * bits[:, [1, 3]] + rng.normal(0, 0.3, (rows, 2))
    frame = pd.DataFrame(bits, columns=[f"bit_{at}" for at in range(40)])
    frame.insert(0, "compound", [f"C{seed}-{at:05}" for at in range(rows)])
    frame[["potency_a", "potency_b"]] = np.where(rng.random((rows, 2)) < 0.1, np.nan, potency.round(2))
    return frame
