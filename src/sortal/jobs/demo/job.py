"""Make up an online shop's customers and segment them."""

from dataclasses import replace

from sortal.jobs import shop
from sortal.jobs.common.checks import check_whole
from sortal.jobs.common.options import SharedOptions, declared
from sortal.jobs.common.result import Result
from sortal.jobs.common.running import job
from sortal.jobs.demo.options import DemoOptions
from sortal.jobs.segment.job import segment
from sortal.jobs.segment.summary import SegmentSummary
from sortal.table.blocks.table import Table


@job(DemoOptions)
def demo(options: DemoOptions) -> Result[SegmentSummary]:
    """Make up `rows` customers and run `segment` on them. Saving writes `customers.csv` too."""
    check_whole(options.rows, "--rows", 20)
    customers = shop.customers(options.rows, options.seed)
    shared = {field.name: getattr(options, field.name) for field in declared(SharedOptions)}
    shared["output"] = None  # the customers are saved with the rest
    shared["noun"] = options.noun or "customers"
    if not options.use and not options.ignore:
        shared["ignore"] = "revenue"  # it is only orders times their value
    result = segment(customers, value="revenue", **shared)
    result.summary["input"] = "made-up-shop"
    return replace(result, attachments={"customers.csv": Table.of(customers)})
