"""The commands. Each passes its options to the function of the same name."""

from functools import partial
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from sortal.cli.shared import OPTIONS, READING_OPTIONS, job_command, option

app = Typer(
    help="Find the groups in a table, describe each in a sentence, and say whether they are real.",
    epilog="\b\nExample: sortal segment customers.csv\nWith no file at hand: sortal demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help starts much sooner
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
command = partial(job_command, app)
for_method = partial(option, under="Tuning the search")
for_log = partial(option, under="For a log of purchases")

Data = Annotated[
    str, Argument(metavar="DATA", help="A file, a folder, a glob, or - for standard input.")
]
SavedModel = Annotated[str, Argument(metavar="MODEL", help="A model.sortal file, or its folder.")]
Outcome = Annotated[
    list[str] | None, option("COLS", "Results, such as churn: compared, never used to form groups.")
]
Value = Annotated[str | None, option("COL", "Show each segment's share of this, such as revenue.")]
AsOf = Annotated[str | None, for_log("DATE", "The last day to count. Default: the log's last.")]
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
Labels = Annotated[
    list[str] | None, option("FILE", "A filled sheet from `pick`; repeat it for each round.")
]
Truth = Annotated[str | None, option("COL", "Known classes to score the segments against.")]
METHODS = (
    "auto, kmeans, kmedoids, gmm, meanshift, dbscan, hdbscan, ward, single, complete, average or "
    "divisive"
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # slow to import

        print(f"sortal {version('sortal')}")
        raise Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, Option("--version", help="Show the version and exit.", callback=_print_version)
    ] = False,
) -> None:
    pass


@command("sortal segment customers.csv --outcome churned --value revenue")
def segment(
    data: Data,
    k: Annotated[
        int | None, option("N", "The number of segments. Default: chosen.", "-k", "--k")
    ] = None,
    method: Annotated[str | None, option("NAME", f"{METHODS}. Default: auto.")] = None,
    per: Annotated[
        str | None, option("COL", "Roll a log of purchases up by this customer column.")
    ] = None,
    outcome: Outcome = None,
    value: Value = None,
    truth: Truth = None,
    like: Annotated[
        str | None,
        option("MODEL", "Keep this model's numbers and names, for segments that are still there."),
    ] = None,
    before: Annotated[
        str | None, option("ROWS", "With --like: the earlier run's rows, to show who moved where.")
    ] = None,
    max_k: Annotated[int | None, for_method("N", "The most segments.")] = None,
    min_size: Annotated[
        float | None, for_method("N", "The least rows in a segment, or below 1 the least share.")
    ] = None,
    weight: Annotated[
        list[str] | None, for_method("COL=W", "Count a column W times as much.")
    ] = None,
    choose_k: Annotated[
        str | None, for_method("HOW", "By elbow, silhouette or penalty; alone, it means k-means.")
    ] = None,
    penalty: Annotated[
        float | None, for_method("SHARE", "The charge for each segment, of the total spread.")
    ] = None,
    metric: Annotated[
        str | None, for_method("NAME", "euclidean, manhattan or cosine, on the scaled columns.")
    ] = None,
    eps: Annotated[
        str | None, for_method("RADIUS", "For dbscan, on the scaled columns. Default: auto.")
    ] = None,
    min_samples: Annotated[
        int | None, for_method("N", "For dbscan and hdbscan: the rows that make a place dense.")
    ] = None,
    bandwidth: Annotated[
        float | None, for_method("RADIUS", "For meanshift, on the scaled columns.")
    ] = None,
    covariance: Annotated[str | None, for_method("KIND", "For gmm: full or diag.")] = None,
    dims: Dims = None,
    text_model: TextModel = None,
    as_of: AsOf = None,
    window: Annotated[
        str | None, for_log("LENGTH", "With --per: the period, such as 90d or 12m. Default: all.")
    ] = None,
    order: Annotated[str | None, for_log("COL", "With --per: the order's number.")] = None,
    date: Annotated[str | None, for_log("COL", "With --per: the order's date.")] = None,
    amount: Annotated[str | None, for_log("COL", "With --per: a line's amount.")] = None,
    quantity: Annotated[str | None, for_log("COL", "With --per: a line's quantity.")] = None,
    price: Annotated[str | None, for_log("COL", "With --per: the price of one unit.")] = None,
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
    """Turn rows into fewer columns, learnt vectors or a map."""


@command("sortal pick customers.csv -n 40 --audit 100 --format xlsx")
def pick(
    data: Data,
    n: Annotated[int, option("N", "How many rows to pick.", "-n", "--n")],
    target: Annotated[
        str | None, option("COL", "The labels so far; later rounds turn to where they leave doubt.")
    ] = None,
    labels: Labels = None,
    groups: Annotated[str | None, option("COL", "Pick evenly from each of these groups.")] = None,
    by: Annotated[
        str | None, option("COL", "Make half the picks the rows that are highest in this.")
    ] = None,
    audit: Annotated[int, option("N", "Add N random rows, to test a model on.")] = 0,
    text_model: TextModel = None,
) -> None:
    """Write the rows most worth labelling, as a sheet to fill in."""


@command("sortal learn customers.csv --target kind --labels filled.xlsx")
def learn(
    data: Data,
    target: Annotated[str, option("COL", "The column to predict; a blank is an unlabelled row.")],
    labels: Labels = None,
    model: Annotated[
        str | None,
        option("NAME", "centroid, linear, tree, forest, boosting or network. Default: the best."),
    ] = None,
    task: Annotated[
        str | None, option("KIND", "Take the target for a category or a number.")
    ] = None,
    threshold: Annotated[
        float | None, option("CHANCE", "Of two classes, predict the rare one from this chance on.")
    ] = None,
    dims: Dims = None,
    text_model: TextModel = None,
) -> None:
    """Predict a category or a number from the rows that have a label."""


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
    history: Annotated[
        str | None, option("LOG", "For `outliers --per`: the customers' earlier rows.")
    ] = None,
    as_of: AsOf = None,
) -> None:
    """Use a saved model on new rows."""


@command("sortal edit customers-segment --rename 2=Regulars --merge 3,4", without=("use", "ignore"))
def edit(
    model: SavedModel,
    data: Annotated[
        str | None, Argument(metavar="DATA", help="Optional: the rows, for a fresh report.")
    ] = None,
    rename: Annotated[
        list[str] | None, option("N=NAME", "Name a segment; repeat it for each.")
    ] = None,
    merge: Annotated[
        list[str] | None, option("N,N", "Make these segments one; repeat it for each set.")
    ] = None,
    outcome: Outcome = None,
    value: Value = None,
) -> None:
    """Rename and merge segments, into a new model."""


@command(
    "sortal sql customers-segment --table customers --dialect postgres",
    without=OPTIONS | READING_OPTIONS,
)
def sql(
    model: SavedModel,
    table: Annotated[str, option("NAME", "The table in the database.")],
    dialect: Annotated[
        str, option("NAME", "duckdb, postgres, sqlite, bigquery or snowflake. Default: duckdb.")
    ] = "duckdb",
    rules: Annotated[
        bool, option(None, "Use the readable rules, which only come close to the model.", "--rules")
    ] = False,
    as_of: AsOf = None,
) -> None:
    """Print a query that assigns segments inside a database."""


@command(
    "sortal trial results.csv --groups segment --arm offer --outcome bought",
    without=("use", "ignore", "show_ids"),
)
def trial(
    data: Data,
    groups: Annotated[str, option("COL", "The column that holds the segments.")],
    arm: Annotated[str | None, option("COL", "What each row got.")] = None,
    outcome: Annotated[
        str | None, option("COL", "What came of it: yes or no, or an amount.")
    ] = None,
    model: Annotated[
        str | None, option("MODEL", "Check that these segments were formed without arm or outcome.")
    ] = None,
    minimise: Annotated[
        bool, option(None, "Less of the outcome is better, as with churn.", "--minimise")
    ] = False,
    plan: Annotated[
        bool, option(None, "Assign --arms at random within the segments.", "--plan")
    ] = False,
    arms: Annotated[
        list[str] | None, option("NAMES", "With --plan: the arms, with commas between.")
    ] = None,
    lift: Annotated[
        float | None, option("SIZE", "With --plan: the difference to detect, such as 0.02.")
    ] = None,
    baseline: Annotated[
        float | None, option("RATE", "With --plan: the usual rate, such as 0.1.")
    ] = None,
    next: Annotated[
        str | None,
        option("DATA", "Assign arms to these rows, favouring those that have done well."),
    ] = None,
) -> None:
    """Say whether a campaign for each segment beats one for all."""


@command("sortal demo --rows 20000", without=READING_OPTIONS)
def demo(rows: Annotated[int, option("N", "How many customers. Default: 5,000.")] = 5_000) -> None:
    """Make up an online shop's customers and segment them."""


def main() -> None:
    app(prog_name="sortal")
