"""The files of the finished result, and the calls that would make it again."""

from typing import Any, get_args

from sortal.jobs.common.result import HOLDS_ROWS, segment_model
from sortal.jobs.sql.job import sql
from sortal.jobs.sql.options import DialectName
from sortal.jobs.studio.plan import Options
from sortal.jobs.studio.recipe import commands, python
from sortal.jobs.studio.review import outliers_step
from sortal.jobs.studio.web.visit import Context, Screen, Visit
from sortal.store.rows_file import SHEET_ROWS


def show(visit: Visit) -> Context:
    work, labelling = visit.work, visit.labelling
    result, steps = work.finished(work.plan)
    has_labels = bool(labelling.target and labelling.labels)
    recipes = {"segments": steps, "outliers": [outliers_step(work)]}
    if can_predict := has_labels and labelling.can_fit:
        recipes["predictions"] = [labelling.step()]
    return {
        "s": result.view.for_template(),
        "recipes": {
            name: (commands(own, name), python(own, name)) for name, own in recipes.items()
        },
        "caution": HOLDS_ROWS * segment_model(result, "studio").grouping.assigner.holds_rows,
        "fits_a_sheet": len(result.table) <= SHEET_ROWS,
        "dialects": get_args(DialectName),
        "has_labels": has_labels,
        "can_predict": can_predict,
    }


def query(visit: Visit) -> str:
    dialect: Any = visit.text("dialect")
    result, table = visit.work.finished(visit.work.plan)[0], visit.text("table").strip()
    options: Options = visit.work.plan.only("as_of") | {"rules": bool(visit.text("rules"))}
    return sql(result, table or "customers", dialect=dialect, **options)


def sql_part(visit: Visit) -> Context:
    return {"query": query(visit), "asked": visit.given.urlencode(), "seen": visit.desk.seen}


SCREEN = Screen("Take away", show, parts={"sql": sql_part})
