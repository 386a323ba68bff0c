"""Read CSV and its kin."""

import codecs
import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial

import polars as pl

from sortal.errors import InputError
from sortal.table.blocks.mmap import stream_of
from sortal.table.io.byte_scan import Signs, has_loose_quotes, signs_in
from sortal.table.io.layout import TOP_ROWS, find_layout, note_layout, without_margins
from sortal.table.values import limits
from sortal.table.values.cells import FORMULA, is_figure
from sortal.table.values.codes import float_would_spoil, may_hold_codes
from sortal.table.values.name_hints import names_a_version
from sortal.table.values.names import distinct, match
from sortal.table.values.read_options import CsvFormat, Layout, ReadOptions, ReadReport

SEPARATORS = ",;\t| "
NO_SEPARATOR = "\x1f"
SNIFFED_LINES, SNIFFED_BYTES = 40, 50_000
TOP_BYTES = 4 * limits.MAX_CELL_BYTES
MIN_REGULAR_LINES = (
    0.7  # share of the lines that a real separator cuts into the same number of cells
)
WRITTEN_BLANKS = {"NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N", "?"}
Types = dict[str, pl.DataType]
_NUMBER_LIST = re.compile(r'"?[\[{](?:[-+\d\s.,eE]++|np\.\w+\([^()]*+\))++(?:[\]}]"?|\Z)')
_LONG_WORD = re.compile(rf"""([^{SEPARATORS}"'\n]{{100}})[^{SEPARATORS}"'\n]+""")
_QUOTED = re.compile(r'(?:"[^"]*")+')
_DATE = re.compile(r"[12]\d{3}-\d\d-\d\d")
_WHOLE = re.compile(r"-?(0|[1-9]\d{0,17})")
_DECIMAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")


def plain_text(data: bytes, name: str, reading: ReadOptions, read_report: ReadReport) -> bytes:
    """Return a text file as UTF-8, with a line feed at the end of each line."""
    is_plain = not reading.encoding and data.isascii() and b"\0" not in data[:1000]
    return _with_plain_line_ends(
        data if is_plain else _as_utf8(data[:], name, reading, read_report)
    )


def read_delimited(
    data: bytes, name: str, reading: ReadOptions, read_report: ReadReport
) -> pl.DataFrame:
    """`data` is as `plain_text` returns it."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_BYTES))
    if reading.form:
        separator, layout, is_spaced = reading.form
        data = _with_doubled_quotes(data, separator, name, read_report)
        top = _top(data, separator, name)
    else:
        data, separator, top, layout = _laid_out(data, name, reading, read_report)
    read_report.separator = separator
    lines_above = top[layout.first_row - 1][0] if layout.first_row else 0
    body = [cells for _, cells in top[layout.first_row :]]
    if not any(body):
        return pl.DataFrame(schema=dict.fromkeys(layout.names, pl.String))
    _check_widths(top, layout, name)
    if not reading.form:
        is_spaced = _is_spaced(data, lines_above, separator)
    read_report.form = CsvFormat(separator, replace(layout, first_row=0), is_spaced)
    signs = signs_in(data, separator)
    parse = partial(_parse, data, separator, lines_above, name, signs.adjacent_quotes)
    if is_spaced:
        frame = parse(dict.fromkeys(layout.names, pl.String()))
        frame = frame.select(pl.all().str.strip_chars_start(" ").replace("", None))
    else:
        blank = _blank_marker(body)
        frame = parse(_plain_types(body, layout, signs, reading, blank), blank)
    _check_last_line(data, frame, body, separator, name)
    read_report.plain_decimals += sum(dtype == pl.Float64 for dtype in frame.dtypes)
    frame = without_margins(frame, layout, read_report, not reading.form, not reading.has_more)
    return _unescaped(frame) if b"'" in data else frame


def _laid_out(
    data: bytes, name: str, reading: ReadOptions, read_report: ReadReport
) -> tuple[bytes, str, list[tuple[int, list[str]]], Layout]:
    """Return the data, its separator, its first records, and where in them the table is."""
    if declared := re.match(rb'"?sep=(.)"?\r?\n', data):  # a line that tells Excel the separator
        data = data[declared.end() :]
    separator = reading.separator or (declared[1].decode() if declared else _sniffed(data))
    data = _with_doubled_quotes(data, separator, name, read_report)
    top = _top(data, separator, name)
    layout = find_layout([cells for _, cells in top], reading)
    if not reading.separator and _is_one_column(top, layout, separator):
        top = _top(data, separator := NO_SEPARATOR, name)
        layout = find_layout([cells for _, cells in top], reading)
    if _has_row_names(top, layout):
        read_report.note(
            "The header is one name short, so the first column was taken as row names."
        )
        names = distinct(["", *layout.names[:-1]])
        layout = replace(layout, names=names, nameless=names[:1], headers=())
    if separator == NO_SEPARATOR and re.search("[,;|]", layout.names[0]):
        read_report.note(f"{name} was read as one column. If it has more, add --separator.")
    note_layout(layout, read_report)
    return data, separator, top, layout


def _as_utf8(data: bytes, name: str, reading: ReadOptions, read_report: ReadReport) -> bytes:
    if reading.encoding:
        try:
            return data.decode(reading.encoding).removeprefix("\ufeff").encode()
        except (LookupError, UnicodeError) as error:
            raise InputError(f"{name} cannot be read with --encoding: {error}.") from None
    from bs4 import UnicodeDammit  # slow to import, and most files are plain ASCII

    learnt = [reading.learnt.encoding] if reading.learnt.encoding else []
    decoded = UnicodeDammit(data, user_encodings=["utf-8", *learnt, "cp1252", "latin-1"])
    encoding = codecs.lookup(decoded.original_encoding or "utf-8").name
    if not encoding.startswith("utf"):
        known_as = {"cp1252": "Windows-1252", "iso8859-1": "Latin-1"}.get(encoding, encoding)
        read_report.note(
            f"{name} is not Unicode and was read as {known_as}; --encoding names another."
        )
    text = decoded.unicode_markup or ""
    if text.count("\0", 0, 1000) > min(len(text), 1000) // 50 + 1:
        raise InputError(f"{name} is not text. If it is UTF-16, add --encoding utf-16-le.")
    return data.removeprefix(codecs.BOM_UTF8) if encoding == "utf-8" else text.encode()


def _with_plain_line_ends(data: bytes) -> bytes:
    head = re.sub(rb'"[^"]*"', b"", data[:SNIFFED_BYTES])  # a cell may hold line ends of its own
    if head.count(b"\r") > 2 * head.count(b"\r\n") + head.count(b"\n") // 2:
        data = re.sub(rb"\r+\n?", b"\n", data)
    return data[:].replace(b"\0", b"") if b"\0" in data else data


def _sniffed(data: bytes) -> str:
    # A backslash is plain text here; the sniffer would take it to cancel the separator after it.
    head = data[:SNIFFED_BYTES].decode(errors="ignore").replace("\\", "")
    head = _NUMBER_LIST.sub("0", head)  # whose commas, spaces and lines would outvote the table's
    # Its pattern for links takes time in the square of a word's length.
    head = _LONG_WORD.sub(r"\1", "\n".join(head.split("\n")[:SNIFFED_LINES]))
    if separator := _evident_separator(head.split("\n")[:-1]):
        return separator
    from clevercsv import Sniffer  # takes a tenth of a second to import

    dialect = Sniffer().sniff(head, delimiters=SEPARATORS)
    return (dialect.delimiter if dialect else "") or NO_SEPARATOR


def _evident_separator(lines: list[str]) -> str | None:
    """Return the one mark between a first line of names, if it cuts every line alike."""
    bare = [_QUOTED.sub("a", line) for line in lines]
    if len(bare) < 3 or len(marks := set(bare[0]) & set(SEPARATORS.strip(" "))) != 1:
        return None
    separator = marks.pop()
    names = bare[0].split(separator)
    are_names = len(names) > 2 and all(name[:1].isalpha() for name in names[1:])
    is_regular = all(line.count(separator) == len(names) - 1 for line in bare)
    return separator if are_names and is_regular else None


def _with_doubled_quotes(data: bytes, separator: str, name: str, read_report: ReadReport) -> bytes:
    """Rewrite a file that puts a backslash before a quotation mark in a cell, as MySQL does."""
    mark = re.escape(separator.encode())
    # Where quotation marks are doubled, one after a backslash ends the cell or has its double.
    if b"\\" not in data or not re.search(rb'\\"(?! *[%s\r\n]|"| *\Z)' % mark, data):
        return data
    read_report.note(f'In {name}, \\" was read as a quotation mark within a cell.')

    def doubled(cell: re.Match[bytes]) -> bytes:
        return re.sub(rb'\\(["\\])', lambda sign: sign[1].replace(b'"', b'""'), cell[0])

    return re.sub(rb'(?s)(?<![^%s\n]) *"(?:[^"\\]++|\\.|"")*+"' % mark, doubled, data)


def _records(data: bytes, separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each record with the number of its last line, as leniently as a spreadsheet would."""
    lines: Iterator[str] = io.TextIOWrapper(stream_of(data), "utf-8", "ignore", newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        yield from lines
        ended = True

    reader = csv.reader(watched(), delimiter=separator, skipinitialspace=True)
    line = 0
    try:
        for cells in reader:
            if ended:
                raise InputError(
                    f"{name} has a quotation mark in line {line + 1:,} that is never closed. "
                    "Was the file cut off?"
                )
            yield (line := reader.line_num), cells
    except csv.Error:
        limits.check_cell(limits.MAX_CELL_BYTES + 1, f"{name}, from line {line + 1:,},")


def _top(data: bytes, separator: str, name: str) -> list[tuple[int, list[str]]]:
    records = []
    size = 0
    for record in itertools.islice(_records(data, separator, name), TOP_ROWS):
        limits.check_columns(len(record[1]), name)
        records.append(record)
        if (size := size + sum(map(len, record[1]))) > TOP_BYTES:
            break
    if not any(any(cell.strip() for cell in cells) for _, cells in records):
        raise InputError(f"{name} is empty.")
    return records


def _is_one_column(top: list[tuple[int, list[str]]], layout: Layout, separator: str) -> bool:
    """Say whether what looked like a separator is only part of a single column's values."""
    widths = [len(cells) for _, cells in top if cells]
    modal_width, times = Counter(widths).most_common(1)[0]
    # Titles above and notes below are much of a very short file.
    cut = [at for at, width in enumerate(widths) if width > 1]
    lines = (
        cut[-1] + 1 - cut[0] if modal_width > 2 and times > 2 and separator != " " else len(widths)
    )
    ragged = times < MIN_REGULAR_LINES * lines
    if widths[0] == 1:  # a title, or the name of a column of values such as 1,5
        return (
            modal_width == 1
            or ragged
            or separator == " "
            or (modal_width == 2 and not layout.has_header)
        )
    if separator != " ":
        return False
    return ragged or not any(is_figure(cell) for _, cells in top for cell in cells)


def _has_row_names(top: list[tuple[int, list[str]]], layout: Layout) -> bool:
    """R writes no name above its row names, which would shift every name by one column."""
    rows, width = [cells for _, cells in top[layout.first_row :] if cells], len(layout.names)
    return (
        layout.has_header
        and len(top[layout.first_row - 1][1]) == width - 1
        and layout.nameless == layout.names[-1:]
        and all(len(cells) == width for cells in rows)
        and any(cells[-1].strip() for cells in rows)
        and len({cells[0] for cells in rows}) == len(rows)
    )


def _is_spaced(data: bytes, lines_above: int, separator: str) -> bool:
    """Say whether a space follows each separator in the header, or else in the first line."""
    line = next(itertools.islice(stream_of(data), max(lines_above - 1, 0), None), b"")
    mark = separator.encode()
    return separator != " " and 0 < line.count(mark) == line.count(mark + b" ")


def _check_widths(top: list[tuple[int, list[str]]], layout: Layout, name: str) -> None:
    """Refuse a row that an unquoted separator has pushed out past the header and the other rows."""
    rows = top[layout.first_row :]
    width = Counter(len(cells) for _, cells in rows if cells).most_common(1)[0][0]
    if layout.has_header:
        header = top[layout.first_row - 1][1] if layout.first_row else layout.names
        width = max(width, len(header))
    for line, cells in rows:
        if any(cell.strip() for cell in cells[width:]):
            raise InputError(_too_many_cells(name, line, len(cells), width))


def _blank_marker(body: list[list[str]]) -> str:
    """Return what the file writes for a missing number, such as R's NA."""
    counts = Counter(cell for cells in body for cell in cells if cell in WRITTEN_BLANKS)
    return max(counts, key=counts.__getitem__, default="")


def _plain_types(
    body: list[list[str]], layout: Layout, signs: Signs, reading: ReadOptions, blank: str
) -> Types:
    """Return a number or date type for the columns that Polars can be trusted to read by itself."""
    types: Types = dict.fromkeys(layout.names, pl.String())
    told = {
        match(name, types) for name, kind in reading.kinds.items() if kind not in ("number", "date")
    }
    for name, column in zip(layout.names, itertools.zip_longest(*body), strict=False):
        cells = [cell for cell in column if cell and cell != blank]
        if not cells or name in told or names_a_version(name) or reading.told.decimal == ",":
            continue
        if all(map(_WHOLE.fullmatch, cells)):
            types[name] = pl.String() if signs.padded_digits else pl.Int64()
        elif all(map(_DATE.fullmatch, cells)):
            types[name] = pl.Date()
        elif all(map(_DECIMAL.fullmatch, cells)):
            has_zeros = signs.padded_digits or signs.trailing_zeros  # perhaps further down
            if float_would_spoil(name, cells) or (has_zeros and may_hold_codes(name, cells)):
                continue
            fractions = [cell for cell in cells if not float(cell).is_integer()]
            if any(cell[-4:-3] != "." or cell.startswith("0.") for cell in fractions):
                types[name] = pl.Float64()
    return types


def _parse(
    data: bytes,
    separator: str,
    lines_above: int,
    name: str,
    has_quoted_blanks: bool,
    types: Types,
    blank: str = "",
) -> pl.DataFrame:
    text: Types = dict.fromkeys(types, pl.String())
    # Polars reads RFC 4180; quotes amid a cell, and runs of spaces, need the lenient reader.
    if separator != " " and not has_loose_quotes(data, separator):
        for schema in (types, text):
            try:
                frame = _read_csv(data, separator, lines_above, schema, blank, has_quoted_blanks)
            except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
                continue  # a later cell is not like those above it
            if schema is text or not _is_doubtful(frame, blank):
                return frame
    return _read_csv(_regular(data, separator, lines_above, len(types), name), ",", 0, text)


def _is_doubtful(frame: pl.DataFrame, blank: str) -> bool:
    """Polars puts 24-01-05 in the year 24, and a row of NA would pass for an empty line."""
    if any((cells < date(1000, 1, 1)).any() for cells in frame if cells.dtype == pl.Date):
        return True
    return bool(blank) and frame.select(pl.all_horizontal(pl.all().is_null()).any()).item()


def _read_csv(
    data: bytes,
    separator: str,
    skip: int,
    schema: Types,
    blank: str = "",
    has_quoted_blanks: bool = True,
) -> pl.DataFrame:
    # An empty cell is null unless it is quoted. Among words, NA may be Namibia.
    blanks = {name: "" if dtype == pl.String else blank for name, dtype in schema.items()}
    return pl.read_csv(
        stream_of(data),
        has_header=False,
        separator=separator,
        skip_lines=skip,
        schema=schema,
        null_values=blanks if blank or has_quoted_blanks else None,
        missing_columns="insert",
    )


def _regular(data: bytes, separator: str, lines_above: int, width: int, name: str) -> bytes:
    result = io.StringIO()
    writer = csv.writer(result)
    for line, cells in _records(data, separator, name):
        if any(cell.strip() for cell in cells[width:]):
            raise InputError(_too_many_cells(name, line, len(cells), width))
        if line > lines_above:
            writer.writerow(cells[:width])
    return result.getvalue().encode()


def _too_many_cells(name: str, line: int, cells: int, width: int) -> str:
    return (
        f"In {name}, line {line:,} has {cells} cells, but the table has {width} columns. "
        "A value that holds the separator must be in quotation marks."
    )


def _check_last_line(
    data: bytes, frame: pl.DataFrame, body: list[list[str]], separator: str, name: str
) -> None:
    """Refuse a file that stops in the middle of a row."""
    line = data[data.rfind(b"\n") + 1 :].decode().strip("\x1a")
    if not line.count('"') % 2:  # or else it ends a cell of several lines
        line = re.sub(rf'(?<![^{re.escape(separator)}]) *("[^"]*")+', "", line)
    shortest = min((len(cells) for cells in body[:-1] if len(cells) > 1), default=0)
    if '"' not in line and separator != " " and 0 < line.count(separator) < shortest - 1:
        raise InputError(f"{name} stops in the middle of row {frame.height:,}. Was it cut off?")


def _unescaped(frame: pl.DataFrame) -> pl.DataFrame:
    guarded = [
        cells for cells in frame if cells.dtype == pl.String and cells.str.starts_with("'").any()
    ]
    return frame.with_columns(cells.str.replace(f"^'({FORMULA})", "${1}") for cells in guarded)
