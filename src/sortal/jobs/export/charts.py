"""PowerPoint's own bar charts, each with a sheet of its figures behind it."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE, XL_LABEL_POSITION, XL_LEGEND_POSITION, XL_TICK_MARK
from pptx.enum.chart import XL_TICK_LABEL_POSITION as XL_TICK_LABELS
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt
from xlsxwriter import Workbook

from sortal.jobs.export.slides import LINE, Box, paint, rgb
from sortal.store.rows_file import write_text

LABEL_ROOM = 1.2  # of the longest bar
_WHOLE_BOX = f"""<c:layout {nsdecls("c")}><c:manualLayout><c:layoutTarget val="inner"/>
<c:xMode val="edge"/><c:yMode val="edge"/><c:x val="0"/><c:y val="0"/><c:w val="1"/><c:h val="1"/>
</c:manualLayout></c:layout>"""


class Series(NamedTuple):
    name: str
    values: Sequence[float | None]
    colours: str | Sequence[str]  # one for all its bars, or one for each


class _ChartData(CategoryChartData):
    @property
    def xlsx_blob(self) -> bytes:
        """The sheet behind a chart. python-pptx's own would make formulas and links of labels."""
        with Workbook(packed := io.BytesIO(), {"in_memory": True}) as book:
            sheet, style = book.add_worksheet(), book.add_format({"num_format": self.number_format})
            sheet.set_column(0, 0, 44)
            for line, category in enumerate(self.categories, 1):
                write_text(sheet, line, 0, category.label)
            for place, series in enumerate(self, 1):
                write_text(sheet, 0, place, series.name)
                sheet.write_column(1, place, series.values, style)
        return packed.getvalue()


def bars(
    slide: Any,
    box: Box,
    labels: list[str],
    series: list[Series],
    number_format: str,
    size: int = 12,
    longest: float = 0,
) -> None:
    """Draw horizontal bars from zero, each with its figure. There is room for the `longest`."""
    chart = _chart(slide, box, XL_CHART_TYPE.BAR_CLUSTERED, labels, series, size)
    chart.has_legend = len(series) > 1
    if chart.has_legend:
        chart.legend.position, chart.legend.include_in_layout = XL_LEGEND_POSITION.TOP, False
    values, axis = [value or 0 for own in series for value in own.values], chart.value_axis
    if min(values) >= 0 < (longest := max(longest, *values)):
        axis.minimum_scale, axis.maximum_scale = 0, LABEL_ROOM * longest
    for drawn in chart.plots[0].series:
        figures = drawn.data_labels
        figures.show_value, figures.position = True, XL_LABEL_POSITION.OUTSIDE_END
        figures.font.size = Pt(size)
        figures._element.find(".//{*}bodyPr").set("wrap", "none")  # python-pptx has no name for it
        figures.number_format, figures.number_format_is_linked = number_format, False


def diverging_bars(slide: Any, box: Box, labels: list[str], points: list[Series]) -> None:
    """Stack the shares of a scale's points, centred on its middle. The labels are not drawn."""
    half, is_odd = divmod(len(points), 2)

    def scaled(own: Series, factor: float) -> Series:
        return own._replace(values=[factor * (value or 0) for value in own.values])

    left = [scaled(own, -1) for own in reversed(points[:half])]
    middle = [scaled(points[half], factor) for factor in (-0.5, 0.5) if is_odd]
    series = [*middle, *left, *points[half + is_odd :]]
    chart = _chart(slide, box, XL_CHART_TYPE.BAR_STACKED, labels, series, 10)
    chart.plots[0].overlap, chart.has_legend = 100, False
    chart.category_axis.tick_label_position = XL_TICK_LABELS.NONE
    chart.value_axis.minimum_scale, chart.value_axis.maximum_scale = -1, 1
    area = chart._chartSpace.chart.plotArea  # to fill the box, so that bars line up with a table
    for layout in area.findall("{*}layout"):
        area.remove(layout)
    area.insert(0, parse_xml(_WHOLE_BOX))


def _chart(
    slide: Any, box: Box, kind: XL_CHART_TYPE, labels: list[str], series: list[Series], size: int
) -> Any:
    data = _ChartData()
    data.categories = labels
    for own in series:
        data.add_series(own.name, own.values)
    frame = slide.shapes.add_chart(kind, *box.emu, data)
    described = f"Bar chart: {', '.join(own.name for own in series)}"
    frame.element.xpath(".//p:cNvPr")[0].set("descr", described)
    chart = frame.chart
    chart.font.size, chart.has_title = Pt(size), False
    names, values, plot = chart.category_axis, chart.value_axis, chart.plots[0]
    names.reverse_order, names.major_tick_mark = True, XL_TICK_MARK.NONE
    names.tick_label_position, names.format.line.color.rgb = XL_TICK_LABELS.LOW, rgb(LINE)
    values.visible, values.has_major_gridlines = False, False
    plot.gap_width, plot.overlap, plot.vary_by_categories = 45, 0, False
    for drawn, own in zip(plot.series, series, strict=True):
        drawn.invert_if_negative = False
        paint(drawn.format.fill, own.colours if isinstance(own.colours, str) else own.colours[0])
        for at, colour in enumerate(() if isinstance(own.colours, str) else own.colours):
            paint(drawn.points[at].format.fill, colour)
    return chart
