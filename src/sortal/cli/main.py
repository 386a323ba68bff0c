"""The commands. Each passes its options to the function of the same name."""

from typing import Annotated

from typer import Argument, Option, Typer

from sortal.cli.shared import job_command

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


@command("sortal segment customers.csv --outcome churned --value revenue")
def segment(
    data: Data,
    k: Annotated[
        int | None, Option("-k", "--k", metavar="N", help="The number of segments.")
    ] = None,
    choose_k: Annotated[
        str | None, Option(metavar="HOW", help="Choose k by elbow, silhouette or penalty.")
    ] = None,
    max_k: Annotated[int | None, Option(metavar="N", help="The most segments to try.")] = None,
    penalty: Annotated[
        float | None,
        Option(
            metavar="SHARE", help="The charge for each segment, as a share of the total spread."
        ),
    ] = None,
    outcome: Outcome = None,
    value: Value = None,
) -> None:
    """Find, judge and explain the groups in a table."""


@command(
    "sortal apply customers-segment/model.sortal next-month.csv", without=("use", "ignore", "seed")
)
def apply(model: SavedModel, data: Data) -> None:
    """Use a saved model on new rows."""


@command("sortal demo --rows 1000000", reads=False)
def demo(rows: Annotated[int, Option(metavar="N", help="How many customers.")] = 5_000) -> None:
    """Make up an online shop's customers and segment them."""


def main() -> None:
    app(prog_name="sortal")
