"""Render the roll-up of a log as SQL, step for step as `table/purchases/rollup.py` computes it."""

from functools import partial

from sortal.errors import InputError
from sortal.sqlgen.dialects import real
from sortal.sqlgen.segment_model import select_list
from sortal.sqlgen.source import Source
from sortal.table.purchases.periods import EARLY_GAPS, LATE_GAPS, Gap
from sortal.table.purchases.rollup import CANCELLED, RollUp
from sortal.table.values.cells import BLANKS
from sortal.table.values.columns import Column


def customers_query(rollup: RollUp, table: str, as_of: int | None, source: Source) -> str:
    """Return the WITH clause that ends in `sortal_customers`. No `as_of` means the log's end."""
    if rollup.first_line_mark:
        raise InputError(
            f"SQL cannot express this model, because its log has {rollup.first_line_mark} on an "
            "order's first line alone, and a table's rows have no order. Fill that column in, and "
            "segment again."
        )
    steps = _line_steps(rollup, table, source) | _span_steps(rollup)
    steps |= _customer_steps(rollup, as_of, source)
    return "WITH " + ",\n".join(f"{name} AS ({query})" for name, query in steps.items()) + "\n"


def _select(columns: dict[str, str], source: str) -> str:
    return f"SELECT\n    {select_list(columns)}\n  FROM {source}"


def _customer_steps(rollup: RollUp, as_of: int | None, source: Source) -> dict[str, str]:
    bought = "is_return = 0 AND is_void = 0"
    inside = f"line_day > as_of - {rollup.window}"
    counts = f"{bought} AND {inside}"
    starts_tenure = bought if rollup.lifetime_tenure else counts
    totals = {
        "as_of": "MAX(as_of)",
        "last_day": f"MAX(CASE WHEN {bought} THEN line_day END)",
        "first_day": f"MIN(CASE WHEN {starts_tenure} THEN line_day END)",
        "first_inside": f"MIN(CASE WHEN {counts} THEN line_day END)",
        "n_orders": f"COUNT(DISTINCT CASE WHEN {counts} THEN line_order END)",
        "n_lines": f"SUM(CASE WHEN {counts} THEN 1e0 ELSE 0 END)",
        "n_units": f"SUM(CASE WHEN {counts} THEN units ELSE 0 END)",
        "gross": f"SUM(CASE WHEN {counts} THEN amount ELSE 0 END)",
        "returned": f"SUM(CASE WHEN is_return = 1 AND {inside} THEN ABS(amount) "
        f"WHEN {counts} THEN refunded ELSE 0 END)",
    }
    figures = {
        rollup.customer: "customer",
        "recency_days": f"COALESCE(as_of - last_day, {rollup.window})",
        "orders": "n_orders",
        "tenure_days": f"COALESCE(as_of - first_day, {rollup.window})",
        "tenure_in_window": f"COALESCE(as_of - first_inside, {rollup.window})",
        "basket_size": _rounded("n_units / NULLIF(n_orders, 0)"),
        "net_spend": _rounded("gross - returned"),
        "order_value": _rounded("gross / NULLIF(n_orders, 0)"),
        "returned_share": _rounded(
            f"COALESCE(returned / NULLIF({source.dialect.greatest}(gross, returned), 0), 0)"
        ),
    }
    for at, (name, (_, code)) in enumerate(rollup.mix_names().items()):
        totals[f"mix{at}"] = f"SUM(CASE WHEN {counts} AND mix{at} = {code} THEN 1e0 ELSE 0 END)"
        figures[name] = _rounded(f"mix{at} / NULLIF(n_lines, 0)")
    for at, trait in enumerate(rollup.traits):
        totals[f"trait{at}"] = f"MAX(trait{at})"
        figures.setdefault(trait.name, f"trait{at}")
    end = "log_end" if as_of is None else as_of
    dated = (
        f"(SELECT sortal_lines.*, log_start, {end} AS as_of\n"
        "    FROM sortal_lines CROSS JOIN sortal_span) AS dated\n"
        "  WHERE customer IS NOT NULL AND line_day BETWEEN log_start AND as_of GROUP BY customer"
    )
    shown = {source.dialect.column(name): figures[name] for name in rollup.names}
    if len(shown) < len(rollup.names):
        names = [source.dialect.column(name) for name in rollup.names]
        twice = max(names, key=names.count)
        raise InputError(f"In {source.dialect.name}, two columns would both be named {twice}.")
    return {
        "sortal_totals": _select({"customer": "customer"} | totals, dated),
        "sortal_customers": _select(shown, "sortal_totals"),
    }


def _span_steps(rollup: RollUp) -> dict[str, str]:
    """Find the log's first and last days, as `Extent.span` does."""
    if not rollup.skips_strays:
        ends = {"log_start": "MIN(line_day)", "log_end": "MAX(line_day)"}
        return {"sortal_span": _select(ends, "sortal_lines")}

    def is_far(gaps: tuple[Gap, ...], beyond: str) -> str:
        return " OR ".join(
            f"({beyond} <= {real(gap.max_share)} * total AND next_day - line_day > {gap.min_days} "
            f"AND next_day - line_day > {real(gap.min_iqrs)} * iqr)"
            for gap in gaps
        )

    days = {
        "line_day": "line_day",
        "next_day": "LEAD(line_day) OVER (ORDER BY line_day)",
        "so_far": "SUM(COUNT(*)) OVER (ORDER BY line_day)",
        "total": "SUM(COUNT(*)) OVER ()",
    }
    low, high = (f"MIN(CASE WHEN 4 * so_far >= {at} * total THEN line_day END)" for at in (1, 3))
    early, late = is_far(EARLY_GAPS, "so_far"), is_far(LATE_GAPS, "total - so_far")
    ends = {
        "log_start": f"COALESCE(MAX(CASE WHEN {early} THEN next_day END), MIN(line_day))",
        "log_end": f"COALESCE(MIN(CASE WHEN {late} THEN line_day END), MAX(line_day))",
    }
    return {
        "sortal_days": _select(days, "sortal_lines WHERE line_day IS NOT NULL GROUP BY line_day"),
        "sortal_spread": _select({"iqr": f"{high} - {low}"}, "sortal_days"),
        "sortal_span": _select(ends, "sortal_days CROSS JOIN sortal_spread"),
    }


def _line_steps(rollup: RollUp, table: str, source: Source) -> dict[str, str]:
    """Make each line stand alone, as `table/purchases/orders.py` does."""
    steps, columns = {}, _line_columns(rollup, source)
    carried, table = rollup.carried and _carried_columns(rollup, source), source.table(table)
    if carried:
        steps["sortal_log"] = _select(carried, f"{table} AS l")
        table = "sortal_log"
    lines = _select(columns, f"{table} AS l")
    if not rollup.repeats_total:
        return steps | {"sortal_lines": lines}
    # As text, since BigQuery does not partition by floats.
    keys = ", ".join(map(source.dialect.text.format, ("customer", "line_order", "amount")))
    rank = f"ROW_NUMBER() OVER (PARTITION BY {keys} ORDER BY is_return + is_void > 0, is_void, "
    rank += "line_day IS NULL, line_day)"
    once = {name: name for name in columns}
    once |= {
        name: f"CASE WHEN {rank} = 1 THEN {name} ELSE 0 END" for name in ("amount", "refunded")
    }
    return steps | {"sortal_repeats": lines, "sortal_lines": _select(once, "sortal_repeats")}


def _carried_columns(rollup: RollUp, source: Source) -> dict[str, str]:
    assert rollup.order
    keys = order = _filled(rollup.order, _text(rollup.order, source), source)
    if rollup.customer not in rollup.carried:
        keys += f", {source.dialect.text.format(_customer(rollup, source))}"
    columns = {source.name(name): _cell(name, source) for name in rollup.kinds}
    for name in rollup.carried:
        own = _filled(name, _cell(name, source), source)
        first = f"FIRST_VALUE({own}) OVER (PARTITION BY {keys} ORDER BY {own} IS NULL, {own})"
        carried = f"COALESCE({own}, CASE WHEN {order} IS NOT NULL THEN {first} END)"
        columns[source.name(name)] = carried
    return columns


def _cell(name: str, source: Source) -> str:
    return f"l.{source.name(name)}"


def _text(name: str, source: Source) -> str:
    return f"TRIM({source.dialect.text.format(_cell(name, source))})"


def _filled(name: str, value: str, source: Source) -> str:
    blanks = ", ".join(map(source.dialect.literal, sorted(BLANKS)))
    return f"CASE WHEN LOWER({_text(name, source)}) NOT IN ({blanks}) THEN {value} END"


def _customer(rollup: RollUp, source: Source) -> str:
    key, text = _cell(rollup.customer, source), _text(rollup.customer, source)
    if rollup.ignores_case:
        key = f"CASE WHEN {text} LIKE '%@%' THEN LOWER({text}) ELSE {text} END"
    return _filled(rollup.customer, key, source)


def _marked(mark: Column, source: Source) -> str:
    value = source.value(mark, _cell(mark.name, source))
    if not mark.is_category:
        return f"{value} > 0"
    return f"{value} < {mark.other}" if mark.yes is None else f"{value} = {mark.yes}"


def _void_tests(rollup: RollUp, source: Source) -> list[str]:
    tests = [_marked(mark, source) for mark in rollup.void_marks]
    if not rollup.status:
        return tests
    status = f"LOWER({_text(rollup.status, source)})"
    if not rollup.void_phrases:
        return [*tests, f"{status} IN ({', '.join(map(source.dialect.literal, CANCELLED))})"]
    void, live = (
        " OR ".join(f"{status} LIKE {source.dialect.literal(f'%{phrase}%')}" for phrase in phrases)
        for phrases in (rollup.void_phrases, rollup.live_phrases)
    )
    return [*tests, f"(({void}) AND NOT ({live}))"]


def _any(tests: list[str]) -> str:
    return f"CASE WHEN {' OR '.join(tests)} THEN 1 ELSE 0 END" if tests else "0"


def _line_columns(rollup: RollUp, source: Source) -> dict[str, str]:
    cell, text = partial(_cell, source=source), partial(_text, source=source)
    filled = partial(_filled, source=source)
    values = {
        part: source.value(column, cell(column.name))
        for part in ("date", "amount", "quantity", "price", "refunded")
        if (column := getattr(rollup, part))
    }
    day = f"FLOOR({values['date']} + 1e-9)"
    units = f"COALESCE({values.get('quantity', '1e0')}, 1e0)"
    amount = f"{units} * COALESCE({values.get('price', '0e0')}, 0e0)"
    if rollup.amount:
        amount = f"{'-' * rollup.has_debits}COALESCE({values['amount']}, 0e0)"
    order = day
    if rollup.order:
        by_day = f"'day ' || {source.dialect.text.format(day)}"
        order = f"COALESCE({filled(rollup.order, text(rollup.order))}, {by_day})"
    refunds = [_marked(mark, source) for mark in rollup.refund_marks]
    columns = {
        "customer": _customer(rollup, source),
        "line_order": order,
        "line_day": day,
        "units": units,
        "amount": amount,
        "refunded": f"ABS(COALESCE({values.get('refunded', '0e0')}, 0e0))",
        "is_return": _any([f"{amount} < 0", f"{units} < 0", *refunds]),
        "is_void": _any(_void_tests(rollup, source)),
    }
    columns |= {
        f"mix{at}": source.value(mix, cell(mix.name))
        for at, (mix, _) in enumerate(rollup.mix_names().values())
    }
    return columns | {f"trait{at}": _trait(trait, source) for at, trait in enumerate(rollup.traits)}


def _trait(trait: Column, source: Source) -> str:
    text = _text(trait.name, source)
    known = _filled(trait.name, text if trait.is_category else _cell(trait.name, source), source)
    values = ", ".join(source.dialect.literal(level.label) for level in trait.levels)
    return f"CASE WHEN {text} IN ({values}) THEN {text} ELSE {known} END" if values else known


def _rounded(value: str) -> str:
    """Rank curves are steep beside a point mass, so the last digits must be those of `apply`."""
    return f"ROUND(({value}) * 1e6) / 1e6"
