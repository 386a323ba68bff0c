"""The options of `segment`."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from sortal.jobs.common.options import (
    SHARED_HEADINGS,
    AsOf,
    Data,
    Dims,
    Option,
    Outcome,
    Pairs,
    RowWeight,
    SharedOptions,
    Source,
    TextModel,
    Truth,
    Value,
    one_of,
)

if TYPE_CHECKING:
    from sortal.jobs.common.result import ModelSource

SegmentMethod = Literal[
    "auto",
    "kmeans",
    "kmedoids",
    "gmm",
    "meanshift",
    "dbscan",
    "hdbscan",
    "ward",
    "single",
    "complete",
    "average",
    "divisive",
]
KChoice = Literal["elbow", "silhouette", "penalty"]
StyleChoice = Literal["auto", "remove", "keep"]
MetricName = Literal["euclidean", "manhattan", "cosine"]
CovarianceKind = Literal["full", "diag"]
LOG_COLUMNS = ("order", "date", "amount", "quantity", "price")
TUNING = ("solution", "max_k", "min_size", "weight", "dims", "text_model")
BY_METHOD = (
    "method",
    "choose_k",
    "penalty",
    "metric",
    "eps",
    "min_samples",
    "bandwidth",
    "covariance",
)
HEADINGS = {
    "For a log of purchases": ("as_of", "window", *LOG_COLUMNS),
    "For a survey": ("row_weight", "response_style"),
    "Comparing with earlier segments or known classes": ("like", "before", "truth"),
    "Steering the search": TUNING,
    "Naming a method": BY_METHOD,
    "Names from a language model": ("namer", "namer_model"),
}


@dataclass(frozen=True)
class SegmentOptions(SharedOptions):
    example = "sortal segment customers.csv --outcome churned --value revenue"
    headings = HEADINGS | SHARED_HEADINGS

    data: Data
    k: Annotated[
        int | None, Option("N", "The number of segments. Default: chosen.", ("-k", "--k"))
    ] = None
    _: KW_ONLY
    method: Annotated[
        SegmentMethod | None, Option("NAME", f"{one_of(SegmentMethod)}. Default: auto.")
    ] = None
    per: Annotated[
        str | None, Option("COL", "Roll a log of purchases up by this customer column.")
    ] = None
    outcome: Outcome = None
    value: Value = None
    row_weight: RowWeight = None
    truth: Truth = None
    like: Annotated[
        "ModelSource | None",
        Option("MODEL", "Keep this model's numbers and names, for segments that are still there."),
    ] = None
    before: Annotated[
        Source, Option("ROWS", "With --like: the earlier run's rows, to show who moved where.")
    ] = None
    namer: Annotated[
        str | None, Option("URL", "Ask this server of the OpenAI chat protocol for the names.")
    ] = None
    namer_model: Annotated[str | None, Option("NAME", "With --namer: the model to ask.")] = None
    solution: Annotated[
        str | None, Option("ID", "Take this runner-up of the automatic search, such as B.")
    ] = None
    max_k: Annotated[int | None, Option("N", "The most segments.")] = None
    min_size: Annotated[
        float | None, Option("N", "The least rows in a segment, or below 1 the least share.")
    ] = None
    weight: Annotated[Pairs, Option("COL=W", "Count a column W times as much.")] = None
    response_style: Annotated[
        StyleChoice | None,
        Option("HOW", f"How high people tick on a battery: {one_of(StyleChoice)}. Default: auto."),
    ] = None
    choose_k: Annotated[
        KChoice | None, Option("HOW", f"By {one_of(KChoice)}; alone, it means k-means.")
    ] = None
    penalty: Annotated[
        float | None, Option("SHARE", "The charge for each segment, of the total spread.")
    ] = None
    metric: Annotated[
        MetricName | None, Option("NAME", f"{one_of(MetricName)}, on the scaled columns.")
    ] = None
    eps: Annotated[
        float | str | None, Option("RADIUS", "For dbscan, on the scaled columns. Default: auto.")
    ] = None
    min_samples: Annotated[
        int | None, Option("N", "For dbscan and hdbscan: the rows that make a place dense.")
    ] = None
    bandwidth: Annotated[
        float | None, Option("RADIUS", "For meanshift, on the scaled columns.")
    ] = None
    covariance: Annotated[
        CovarianceKind | None, Option("KIND", f"For gmm: {one_of(CovarianceKind)}.")
    ] = None
    dims: Dims = None
    text_model: TextModel = None
    as_of: AsOf = None
    window: Annotated[
        object, Option("LENGTH", "With --per: the period, such as 90d or 12m. Default: all.")
    ] = None
    order: Annotated[str | None, Option("COL", "With --per: the order's number.")] = None
    date: Annotated[str | None, Option("COL", "With --per: the order's date.")] = None
    amount: Annotated[str | None, Option("COL", "With --per: a line's amount.")] = None
    quantity: Annotated[str | None, Option("COL", "With --per: a line's quantity.")] = None
    price: Annotated[str | None, Option("COL", "With --per: the price of one unit.")] = None

    @property
    def for_search(self) -> dict[str, Any]:
        """Those given that steer the search, and that a model therefore remembers."""
        steering = ("k", "response_style", *BY_METHOD, *TUNING)
        values = {name: getattr(self, name) for name in steering}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def log_columns(self) -> dict[str, str | None]:
        return {part: getattr(self, part) for part in LOG_COLUMNS}
