"""Eight real tables, as a user would bring them: a CSV file and a target, and no other choice.

They may not be passed on, so `CASEBOOK` names a folder that has them. docs/benchmarks.md says
where each comes from.
"""

import os
from pathlib import Path
from typing import Any

CHOICES: dict[str, dict[str, Any]] = {
    "superstore": {"target": "Profit"},
    "ames": {"target": "price"},
    "salaries": {"target": "current_annual_salary"},
    "rossmann": {"target": "Sales"},
    "hotel": {"target": "is_canceled"},
    "telco": {"target": "Churn"},
    "motor": {"target": "ClaimNb"},
    "films": {"target": None, "basket": "userId"},
}


def tables_at_hand() -> dict[str, Path]:
    folder = os.environ.get("CASEBOOK")
    paths = {name: Path(folder, f"{name}.csv") for name in CHOICES} if folder else {}
    return {name: path for name, path in paths.items() if path.is_file()}
