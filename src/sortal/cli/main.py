"""The commands. Each passes its options to the function of the same name."""

from typing import Annotated

from typer import Argument, Option, Typer

from sortal.cli.shared import job_command, option

app = Typer(
    help="Find the groups in a table, describe each in a sentence, and say whether they are real.",
    epilog="Try: sortal demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help starts much sooner
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
command = job_command(app)

Data = Annotated[
    str, Argument(metavar="DATA", help="A file, a folder, a glob, or - for standard input.")
]
SavedModel = Annotated[str, Argument(metavar="MODEL", help="A model.sortal file, or its folder.")]
Outcome = Annotated[
    list[str] | None,
    Option(
        metavar="COLS",
        help="Results, such as churn: compared across segments, never used to form them.",
    ),
]
Value = Annotated[
    str | None, Option(metavar="COL", help="Show each segment's share of this, such as revenue.")
]


AsOf = Annotated[
    str | None, option("DATE", "With a log: the last day to count. Default: its last.")
]
TextModel = Annotated[
    str | None,
    option("NAME", "For text: a model's name or folder, or self to learn from the texts."),
]
Basket = Annotated[str | None, option("COL", "In a long table: the column that says which basket.")]
Item = Annotated[str | None, option("COL", "In a long table: the column that says which item.")]
Dims = Annotated[
    float | None,
    option("N", "First reduce to N principal components, or to that share of variance."),
]
Truth = Annotated[str | None, option("COL", "Known classes to score the segments against.")]
METHODS = "auto, kmeans, kmedoids, gmm, meanshift, dbscan, hdbscan, ward, single, complete, average or divisive"


@command("sortal segment customers.csv --outcome churned --value revenue")
def segment(
    data: Data,
    k: Annotated[
        int | None, option("N", "The number of segments. Default: chosen.", "-k", "--k")
    ] = None,
    method: Annotated[str, option("NAME", f"{METHODS}. Default: auto.")] = "auto",
    per: Annotated[
        str | None, option("COL", "Roll a log of purchases up by this customer column.")
    ] = None,
    outcome: Outcome = None,
    value: Value = None,
    truth: Truth = None,
    max_k: Annotated[int | None, option("N", "The most segments.")] = None,
    min_size: Annotated[
        float | None, option("N", "The least rows in a segment, or below 1 the least share.")
    ] = None,
    weight: Annotated[list[str] | None, option("COL=W", "Count a column W times as much.")] = None,
    choose_k: Annotated[
        str | None, option("HOW", "By elbow, silhouette or penalty; alone, it means k-means.")
    ] = None,
    penalty: Annotated[
        float | None, option("SHARE", "The charge for each segment, of the total spread.")
    ] = None,
    metric: Annotated[
        str | None, option("NAME", "euclidean, manhattan or cosine, on the scaled columns.")
    ] = None,
    eps: Annotated[
        str | None, option("RADIUS", "For dbscan, on the scaled columns. Default: auto.")
    ] = None,
    min_samples: Annotated[
        int | None, option("N", "For dbscan and hdbscan: the rows that make a place dense.")
    ] = None,
    bandwidth: Annotated[
        float | None, option("RADIUS", "For meanshift, on the scaled columns.")
    ] = None,
    covariance: Annotated[str | None, option("KIND", "For gmm: full or diag.")] = None,
    dims: Dims = None,
    text_model: TextModel = None,
    as_of: AsOf = None,
    window: Annotated[
        str | None, option("LENGTH", "With --per: the period, such as 90d or 12m. Default: all.")
    ] = None,
    order: Annotated[str | None, option("COL", "With --per: the order's number.")] = None,
    date: Annotated[str | None, option("COL", "With --per: the order's date.")] = None,
    amount: Annotated[str | None, option("COL", "With --per: a line's amount.")] = None,
    quantity: Annotated[str | None, option("COL", "With --per: a line's quantity.")] = None,
    price: Annotated[str | None, option("COL", "With --per: the price of one unit.")] = None,
) -> None:
    """Find, judge and explain the groups in a table."""


@command("sortal outliers payments.csv --per customer_id --top 100")
def outliers(
    data: Data,
    method: Annotated[
        str, option("NAME", "auto, forest, neighbours or distribution. Default: auto.")
    ] = "auto",
    top: Annotated[int | None, option("N", "Flag just the N most unusual rows.")] = None,
    per: Annotated[
        str | None, option("COL", "Judge each row against this customer's own history.")
    ] = None,
    text_model: TextModel = None,
) -> None:
    """Rank rows by how unusual they are, and say why."""


@command("sortal rules orders.csv --basket order_id --item product")
def rules(
    data: Data,
    basket: Basket = None,
    item: Item = None,
    min_support: Annotated[
        float | None, option("SHARE", "List every rule that holds in this share of baskets.")
    ] = None,
    min_confidence: Annotated[
        float | None, option("SHARE", "Keep the rules that are right this often.")
    ] = None,
    top: Annotated[int | None, option("N", "How many rules to keep.")] = None,
) -> None:
    """Find items that go together."""


@command("sortal embed customers.csv --dims 0.9")
def embed(
    data: Data,
    method: Annotated[str, option("NAME", "pca, self or map. Default: pca.")] = "pca",
    dims: Annotated[
        float | None, option("N", "How many dimensions, or below 1 the share of variance to keep.")
    ] = None,
    basket: Basket = None,
    item: Item = None,
    text_model: TextModel = None,
) -> None:
    """Give each row a short vector: fewer columns, learnt vectors or a map."""


@command("sortal evaluate customers.csv --groups tier")
def evaluate(
    data: Data,
    groups: Annotated[str, option("COL", "The column that holds the groups.")],
    truth: Truth = None,
    outcome: Outcome = None,
    value: Value = None,
) -> None:
    """Judge and explain groups that were made elsewhere."""


@command(
    "sortal apply customers-segment/model.sortal next-month.csv", without=("use", "ignore", "seed")
)
def apply(
    model: SavedModel,
    data: Data,
    as_of: AsOf = None,
    history: Annotated[
        str | None, option("LOG", "For `outliers --per`: the customers' earlier rows.")
    ] = None,
) -> None:
    """Use a saved model on new rows."""


@command("sortal demo --rows 1000000", reads=False)
def demo(rows: Annotated[int, Option(metavar="N", help="How many customers.")] = 5_000) -> None:
    """Make up an online shop's customers and segment them."""


def main() -> None:
    app(prog_name="sortal")
