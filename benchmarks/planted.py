"""Generated tables, each with a trap that real tables set. The tests use them too."""

import numpy as np
import pandas as pd

from sample_data.stores import WEEKDAYS

BASKETS = {"a": 9.0, "b": 5.0, "c": 8.5, "d": 11.5}


def chain(seed: int = 0, n_rows: int = 12_000) -> pd.DataFrame:
    """Stores of type b have the most customers and the smallest baskets. Only they open on
    Sundays, closed days sell nothing, and a promotion brings customers."""
    rng = np.random.default_rng(seed)
    kinds = np.tile(list(BASKETS), 15)
    footfall = rng.lognormal(6.3, 0.3, len(kinds)) * np.where(kinds == "b", 2.6, 1)
    store, weekday = rng.integers(len(kinds), size=n_rows), rng.integers(7, size=n_rows)
    is_open = ((weekday < 6) | (kinds[store] == "b")) & (rng.random(n_rows) > 0.04)
    promotion = (rng.random(n_rows) < 0.5) & (weekday < 5)
    customers = (is_open * footfall[store] * 1.3**promotion * rng.lognormal(0, 0.3, n_rows)).round()
    basket = pd.Series(kinds).map(BASKETS) * rng.lognormal(0, 0.06, len(kinds))
    sales = customers * basket.to_numpy()[store] * 1.07**promotion * rng.lognormal(0, 0.04, n_rows)
    return pd.DataFrame(
        {
            "store": [f"S{number:02d}" for number in store],
            "name": [f"Branch {(7 * number) % len(kinds)}" for number in store],
            "type": kinds[store],
            "weekday": WEEKDAYS[weekday],
            "open": np.where(is_open, "open", "closed"),
            "promotion": np.where(promotion, "yes", "no"),
            "customers": customers,
            "sales": sales.round(),
        }
    )


def salaries(seed: int = 0, n_rows: int = 5_000) -> pd.DataFrame:
    """Each title keeps to two departments and to a few years of service, which set the pay."""
    rng = np.random.default_rng(seed)
    title = rng.integers(80, size=n_rows)
    department = (title + rng.integers(2, size=n_rows)) % 10
    years = (rng.uniform(2, 30, 80)[title] + rng.normal(0, 1.5, n_rows)).round(1)
    logs = 10.3 + rng.normal(0, 0.1, 80)[title] + rng.normal(0, 0.2, 10)[department] + 0.03 * years
    return pd.DataFrame(
        {
            "title": [f"T{number:02d}" for number in title],
            "department": [f"D{number}" for number in department],
            "site": rng.choice(["north", "south", "east"], n_rows),
            "years": years,
            "salary": np.exp(logs + rng.normal(0, 0.03, n_rows)).round(),
        }
    )


def deliveries(seed: int = 0, n_rows: int = 4_000) -> pd.DataFrame:
    """The courier follows the shop nine times in ten, and the band follows the weight. Only the
    shop and the weight set the hours."""
    rng = np.random.default_rng(seed)
    shop, weight = rng.integers(20, size=n_rows), rng.uniform(1, 21, n_rows).round(2)
    courier = np.where(rng.random(n_rows) < 0.9, shop % 5, rng.integers(5, size=n_rows))
    hours = 30 + rng.normal(0, 4, 20)[shop] + 2 * (shop % 5) + 0.5 * weight
    return pd.DataFrame(
        {
            "shop": [f"S{number:02d}" for number in shop],
            "courier": np.array(list("ABCDE"))[courier],
            "weight": weight,
            "band": pd.cut(weight + rng.normal(0, 1, n_rows), 4, labels=list("SMLX")).astype(str),
            "hours": (hours + rng.normal(0, 2, n_rows)).round(1),
        }
    )


def noise(
    seed: int = 0, n_rows: int = 600, *, n_duplicates: int = 1, classes: bool = False
) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "shop": [f"S{number:02d}" for number in rng.integers(40, size=n_rows)],
            "weekday": rng.choice(WEEKDAYS, n_rows),
            "price": rng.uniform(1, 9, n_rows).round(2),
            "y": rng.lognormal(3, 0.7, n_rows).round(2),
        }
    )
    if classes:
        frame["y"] = np.where(rng.random(n_rows) < 0.33, "yes", "no")
    return frame.loc[rng.permutation(frame.index.repeat(n_duplicates))].reset_index(drop=True)


def rare_fraud(seed: int = 0) -> pd.DataFrame:
    """19 cases in 20,000 rows, all in one shop."""
    frame = noise(seed, 20_000).assign(y="no")
    frame.loc[frame.index[frame["shop"] == "S07"][:19], "y"] = "yes"
    return frame


def halves(frame: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    shuffled = frame.sample(frac=1, random_state=seed).reset_index(drop=True)
    return shuffled[: len(frame) // 2], shuffled[len(frame) // 2 :].reset_index(drop=True)


def with_changed_stores(frame: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, set[str]]:
    """In the stores sample: five sell a quarter more, and five sell 40% more at weekends."""
    counts = frame["store"].value_counts()
    chosen = np.random.default_rng(seed).choice(counts.index[counts >= 50], 10, replace=False)
    factor = np.where(frame["store"].isin(chosen[:5]), 1.25, 1.0)
    factor[frame["store"].isin(chosen[5:]) & frame["weekday"].isin(["Sat", "Sun"])] = 1.4
    return frame.assign(sales=(frame["sales"] * factor).round()), set(chosen)


def permissions(seed: int = 0, n_rows: int = 30_000) -> pd.DataFrame:
    """Requests for access, all ids and most of them rare. Whether one is refused turns on who asks
    for what: a manager's habit with a title, and a department's standing with a resource."""
    rng = np.random.default_rng(seed)
    n_managers, n_resources, n_departments, n_titles = n_rows // 8, n_rows // 5, 300, 200

    def uneven(n: int, size: int) -> np.ndarray:
        shares = 1 / (np.arange(n) + 10)
        return rng.choice(n, size, p=shares / shares.sum())

    def own_effects(*codes: np.ndarray) -> np.ndarray:
        cells = np.unique(np.column_stack(codes), axis=0, return_inverse=True)[1]
        return rng.normal(size=len(cells))[cells]

    manager = uneven(n_managers, n_rows)
    department = uneven(n_departments, n_managers)[manager]
    title = uneven(n_titles, 3 * n_managers).reshape(-1, 3)[manager, uneven(3, n_rows)]
    usual = uneven(n_resources, 20 * n_departments).reshape(-1, 20)[department, uneven(20, n_rows)]
    resource = np.where(rng.random(n_rows) < 0.7, usual, uneven(n_resources, n_rows))
    odds = -3.5 + 0.6 * own_effects(manager) + 0.6 * own_effects(resource)
    odds += 1.5 * own_effects(manager, title) + 1.5 * own_effects(department, resource)
    ids = {"resource": resource, "manager": manager, "department": department, "title": title}
    frame = pd.DataFrame({name: np.char.add(name[0], own.astype(str)) for name, own in ids.items()})
    return frame.assign(refused=rng.random(n_rows) < 1 / (1 + np.exp(-odds)))


def tariffs(seed: int = 0, n_rows: int = 8_000) -> pd.DataFrame:
    """Most amounts are zero. Of the other usual ones, every second is paid at a higher rate."""
    rng = np.random.default_rng(seed)
    tariff = rng.integers(60, size=n_rows)
    amount = np.where(rng.random(n_rows) < 0.7, 0, 1000 + 7 * tariff)
    region = rng.integers(6, size=n_rows)
    rate = 10 + region + 4 * ((amount > 0) & (tariff % 2 == 1)) + rng.normal(0, 0.5, n_rows)
    return pd.DataFrame(
        {"region": np.array(list("ABCDEF"))[region], "amount": amount, "rate": rate}
    )


MAIN_EFFECT_KINDS = (
    "plain", "skewed", "heavy-tailed", "unbalanced", "yes or no", "weighted", "related",
)  # fmt: skip


def main_effects(kind: str, seed: int = 0, n_rows: int = 6_000) -> pd.DataFrame:
    """No two columns interact, on the scale that suits the kind. `lottery` is pure chance."""
    rng = np.random.default_rng(seed)
    shares = rng.lognormal(0, 1.5 if kind == "unbalanced" else 0.2, 40)
    shop, weekday = rng.choice(40, n_rows, p=shares / shares.sum()), rng.integers(7, size=n_rows)
    is_related = kind == "related"
    offer = rng.random(n_rows) < (0.15 + 0.7 * (shop % 2) if is_related else 0.4)
    price = rng.uniform(1, 9, n_rows) + is_related * (shop % 5)
    effect = rng.normal(0, 0.4, 40)[shop] + 0.3 * (weekday > 4) + 0.25 * offer - 0.06 * price
    frame = pd.DataFrame(
        {
            "shop": [f"S{number:02d}" for number in shop],
            "weekday": WEEKDAYS[weekday],
            "offer": np.where(offer, "yes", "no"),
            "lottery": rng.choice(list("ABCDEFGH"), n_rows),
            "price": price.round(2),
        }
    )
    if kind == "yes or no":
        return frame.assign(y=np.where(rng.logistic(size=n_rows) < 2 * effect - 1, "yes", "no"))
    if kind == "weighted":
        sizes = rng.lognormal(3, 1.2, n_rows).astype(int) + 1
        return frame.assign(n=sizes, y=10 + effect + rng.normal(0, 2, n_rows) / np.sqrt(sizes))
    if kind == "plain":
        return frame.assign(y=(50 + 10 * effect + rng.normal(0, 3, n_rows)).round(2))
    noise = rng.normal(0, 1.3 if kind == "heavy-tailed" else 0.4, n_rows)
    return frame.assign(y=np.exp(4 + effect + noise).round(2))


def order_lines(seed: int = 0, n_orders: int = 2_500) -> pd.DataFrame:
    """A shop's export. Sales go by the product's group, and a little by the product."""
    rng = np.random.default_rng(seed)
    order = np.repeat(np.arange(n_orders), rng.integers(1, 4, n_orders))
    product, n_rows = rng.integers(120, size=len(order)), len(order)
    ordered = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(1095, size=n_orders), "D")
    logs = np.linspace(2, 5, 12)[product // 10] + rng.normal(0, 0.15, 120)[product]
    quantity = rng.integers(1, 30, n_rows)
    sales = (quantity * np.exp(logs + rng.normal(0, 0.2, n_rows))).round(2)
    return pd.DataFrame(
        {
            "Order ID": [f"CA-{number:05d}" for number in order],
            "Order Date": ordered[order],
            "Ship Date": ordered[order] + pd.to_timedelta(rng.integers(7, size=n_rows), "D"),
            "Customer ID": np.char.add("C", rng.integers(150, size=n_orders).astype(str))[order],
            "Category": np.array(["Office", "Furniture", "Technology"])[product // 40],
            "Group": [f"Group {'ABCDEFGHIJKL'[number // 10]}" for number in product],
            "Product ID": [f"PRD-{number:04d}" for number in product],
            "Product Name": [
                f"Splendid article number {number // 2 if number < 2 else number}"
                for number in product
            ],
            "Quantity": quantity,
            "Sales": sales,
            "Profit": (sales * rng.normal(0.15, 0.2, n_rows)).round(2),
        }
    )


def survey(seed: int = 0, n_rows: int = 6_000) -> pd.DataFrame:
    """Twelve jobs of three kinds. Those that start with A cycle more, and those with B are older.
    `coin` is pure chance."""
    rng = np.random.default_rng(seed)
    job = rng.choice([f"{kind}{number}" for kind in "ABC" for number in range(4)], n_rows)
    kind = pd.Series(job).str[0].to_numpy()
    cycles = rng.random(n_rows) < np.where(kind == "A", 0.6, 0.15)
    return pd.DataFrame(
        {
            "job": job,
            "travel": np.where(cycles, "bike", rng.choice(["car", "bus"], n_rows)),
            "age": (rng.normal(38, 9, n_rows) + 14 * (kind == "B")).round(1),
            "coin": rng.choice(list("pqrstu"), n_rows),
        }
    )
