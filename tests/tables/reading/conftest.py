"""One table of sales in each kind of database."""

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from tests.tables.reading.databases import AWKWARD, KINDS, execute

SERVERS = {"postgresql": "postgres", "mysql": "mysql"}


@pytest.fixture(scope="session")
def sales(shops):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(shops)) % 90, "D")
    return shops.assign(
        day=days,
        promo=shops.index % 7 == 0,
        floor=pd.Series(shops.index % 5, dtype="Int64").mask(shops.index < 150),
    )


@pytest.fixture(scope="session")
def urls(sales, tmp_path_factory, request):
    """Gives the URL of a kind of database that has `db_shops`, and a view with an awkward name."""
    folder, made = tmp_path_factory.mktemp("databases"), {}

    def url_of(kind):
        if kind in made:
            return made[kind]
        path = folder / f"shop.{kind}"
        url = request.getfixturevalue(SERVERS[kind]) if kind in SERVERS else f"{kind}:///{path}"
        if kind == "duckdb":
            with duckdb.connect(path) as connection:
                connection.from_df(sales).create("db_shops")
        else:
            sales.to_sql("db_shops", sa.create_engine(url, poolclass=sa.NullPool), index=False)
        quoted = f"`{AWKWARD}`" if kind == "mysql" else '"{}"'.format(AWKWARD.replace('"', '""'))
        execute(url, f"CREATE VIEW {quoted} AS SELECT sky FROM db_shops")
        return made.setdefault(kind, url)

    return url_of


@pytest.fixture(params=KINDS)
def url(request, urls):
    return urls(request.param)
