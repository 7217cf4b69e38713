"""Writes the sample files again: `python -m sample_data.build`."""

from pathlib import Path

from sample_data import baskets, claims, packages, stores

N_FLIGHTS = 70_000

if __name__ == "__main__":
    planted = stores.generate()
    tables = {
        "baskets": baskets.generate().table,
        "product-kinds": baskets.generate().kinds,
        "bikes": packages.bikes(),
        "claims": claims.generate().table,
        "countries": packages.countries(),
        "diamonds": packages.diamonds(),
        "flights": packages.flights().sample(N_FLIGHTS, random_state=0).sort_index(),
        "stores": planted.table,
        "store-kinds": planted.kinds,
    }
    for name, table in tables.items():
        path = Path(__file__).with_name(f"{name}.csv")
        table.to_csv(path, index=False, float_format="%g", lineterminator="\n")
