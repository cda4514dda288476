import gzip
import io
import threading
from datetime import date, datetime, time, timedelta

import polars as pl
import pytest
import xlsxwriter
from reading import read, set_aside, values

from pryless.errors import Refusal
from pryless.readers import Reading, Source, delimited, preview, sources_of
from pryless.readers.values import numbers

HEADER = ["time", "user", "patient", "routine", "duration", "admitted"]
ROWS = [
    ["2016-02-28 13:02:21", "1095", "57837", "Notes, café", "77", "2016-02-27"],
    ["2016-03-13 00:00:00", "17", "4634", "Orders", "1112.5", ""],
]


def table(rows=ROWS, header=HEADER, separator=",", end="\n", **changes):
    def cell(name, text):
        text = changes[name](text) if name in changes and text else text
        return f'"{text}"' if separator.strip(" ") in text else text

    lines = [separator.join(header), *(separator.join(map(cell, HEADER, row)) for row in rows)]
    return end.join(lines) + end


def spelled(pattern):
    return lambda text: datetime.fromisoformat(text).strftime(pattern)


def european(text):
    return f"{float(text):,g}".translate(str.maketrans(",.", ".,"))


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        spellings = {datetime: "d/m/yy h:mm", date: "d/m/yy", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for place, cell in enumerate(row):
                    sheet.write(number, place, cell, book.add_format({"num_format": spellings.get(type(cell), "")}))
    return buffer.getvalue()


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


CLEAN = table()
FIRST, SECOND = CLEAN.splitlines(keepends=True)[1:]
TYPED = [
    [datetime(2016, 2, 28, 13, 2, 21), 1095.0, 57837, "Notes, café", time(0, 1, 17), date(2016, 2, 27)],
    [datetime(2016, 3, 13), 17.0, 4634, "Orders", 1112.5, None],
]
SAVED = {
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": table(separator="\t", end="\r\n").encode("utf-16"),
    "UTF-16 big-endian, gzipped": gzip.compress(("\ufeff" + CLEAN).encode("utf-16-be")),
    "old Mac line ends": table(end="\r"),
    "no last line end": CLEAN.rstrip(),
    "bars": table(separator="|"),
    "semicolons and decimal commas": table(separator=";", duration=lambda text: text.replace(".", ",")),
    "thousands points": table(separator=";", duration=european, user=european),
    "thousands commas": table(duration=lambda text: f"{float(text):,g}", patient=lambda text: f"{int(text):,}"),
    "sep line": "sep=;\n" + table(separator=";"),
    "title": 'Audit report, ward 3\nUser:,"all"\n\n' + CLEAN,
    "empty rows": CLEAN.replace(SECOND, f"\n  \n,,,,,\n{SECOND}\n\n"),
    "footer": CLEAN + "Total,,,,1189.5,\n\n(2 rows affected)",
    "rule under the header": CLEAN.replace(FIRST, "----,----,-------,-------,--------,--------\n" + FIRST),
    "two exports joined": table(ROWS[:1]) + "\ufeff" + table(ROWS[1:]),
    "spaces after separators": table(separator=", "),
    "stray spaces": table(user=lambda text: f" {text}\u00a0", time=lambda text: f"{text}  "),
    "separator ends each row": CLEAN.replace(FIRST, FIRST[:-1] + ",\n").replace(SECOND, SECOND[:-1] + ",\n"),
    "separator ends the header": table(header=[*HEADER, ""]),
    "padded names": table(header=[f"{name}\0 " for name in HEADER]),
    "usual names": table(header=["Date & Time", "USER_ID", "MRN", "Routine Description", "Duration (sec)", "Adm Date"]),
    "clock durations": table(duration={"77": "00:01:17", "1112.5": "18:32.5"}.get),
    "milliseconds": table(
        header=[*HEADER[:4], "Duration (ms)", "admitted"], duration=lambda s: f"{float(s) * 1e3:.0f}"
    ),
    "float IDs": table(user=lambda text: f"{text}.0", patient=lambda text: f"{text}.0"),
    "IDs as formulas": table(user=lambda text: f'="{text}"'),
    "day first": table(time=spelled("%d/%m/%Y %H:%M:%S"), admitted=spelled("%d/%m/%Y")),
    "month first": table(time=spelled("%m/%d/%Y %I:%M:%S %p"), admitted=spelled("%m/%d/%Y")),
    "date and time apart": table(header=["Date,Time", *HEADER[1:]]).replace("-28 ", "-28,").replace("-13 ", "-13,"),
    "Excel's day numbers": table(time={ROWS[0][0]: "42428.5432986", ROWS[1][0]: "42442"}.get),
    "workbook": workbook(Log=[HEADER, *TYPED]),
    "workbook of text": workbook(Log=[HEADER, *ROWS]),
    "workbook with a title": workbook(Log=[[], [None, "Audit"], [], *([None, *row] for row in [HEADER, [], *TYPED])]),
    "workbook in sheets": workbook(About=[["By IT"]], Feb=[HEADER, TYPED[0]], Mar=[HEADER[::-1], TYPED[1][::-1]], X=[]),
    "Parquet": parquet(pl.read_csv(CLEAN.encode(), try_parse_dates=True).cast({"user": pl.Float64})),
    "JSON Lines": pl.read_csv(CLEAN.encode()).write_ndjson(),
    "JSON list": pl.read_csv(CLEAN.encode()).cast({"user": pl.Float64}).write_json().encode("utf-16"),
}


def test_the_clean_file():
    assert values(CLEAN, columns="time_wall_ms time_offset_s user patient routine duration admitted_day") == [
        (1_456_664_541_000, None, "1095", "57837", "Notes, café", 77, 16858),
        (1_457_827_200_000, None, "17", "4634", "Orders", 1112.5, None),
    ]


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it_reads_as_the_clean_one(saved):
    assert values(saved) == values(CLEAN)


def test_a_look_up_that_found_nobody_is_no_id():
    assert values("user,patient\n1,#N/A\n2,9\n", kind="staff", columns="patient") == [(None,), ("9",)]


def test_a_keyword_is_read_however_it_was_typed():
    text = "time,user,patient,verdict\n2024-01-01,1,2,IMPROPER\n2024-01-01,1,2,Proper.\n"
    assert values(text, kind="verdicts", columns="improper") == [(True,), (False,)]
    assert values("patient,VIP\n1,Yes\n2,FALSCH\n3,\n", kind="patients", columns="vip") == [(True,), (False,), (None,)]


def test_ids_are_text():
    ids = ["007", "7", "7.0", "NA", "null", "1e5"]
    text = "time,user,patient\n" + "".join(f"2024-01-01,{each},{each}\n" for each in ids)
    assert values(text, columns="user patient") == [(each, each) for each in ids]


@pytest.mark.parametrize(
    ("separator", "written", "seconds"),
    [
        (",", ["1.234", "5"], [1.234, 5]),
        (",", ["1,234", "5"], [1234, 5]),
        (",", ["1,234", "5,5"], [1.234, 5.5]),
        (";", ["1,234", "5"], [1.234, 5]),
        (";", ["1.234", "5"], [1234, 5]),
        (";", ["1.234", "5.5"], [1.234, 5.5]),
        (";", ["1.234", "5.500"], [1.234, 5.5]),
        (";", ["1\u00a0234,5", "1'000"], [1234.5, 1000]),
        (",", ["0 days 00:01:17", "26:00:00"], [77, 93_600]),
    ],
)
def test_a_columns_other_values_settle_its_decimal_mark(separator, written, seconds):
    rows = [[*ROWS[0][:4], each, ""] for each in written]
    assert values(table(rows, separator=separator), columns="duration") == [(each,) for each in seconds]


@pytest.mark.parametrize("sign", ["-", "+"])
@pytest.mark.parametrize(
    ("written", "meant"), [(["1,234", "2,000.25"], [1234, 2000.25]), (["1.234", "0,125"], [1234, 0.125])]
)
def test_a_sign_changes_only_a_numbers_sign(sign, written, meant):
    for likelier in ".,":
        assert numbers(sign + pl.Series(written), likelier).to_list() == [float(f"{sign}{each}") for each in meant]


def test_a_data_frame_is_not_taken_for_a_list_of_files():
    with pytest.raises(Refusal, match="Write the frame as Parquet"):
        sources_of(pl.read_csv(CLEAN.encode()))


def test_another_encoding_is_named_and_never_guessed():
    with pytest.raises(Refusal, match=r"file0, row 2, column 'routine' isn't UTF-8.*--encoding"):
        read(CLEAN.encode("cp1252"))
    assert values(CLEAN.encode("cp1252"), encoding="cp1252") == values(CLEAN)
    assert values(CLEAN.encode("utf-16"), encoding="cp1252") == values(CLEAN)
    assert values(SAVED["workbook"], encoding="cp1252") == values(CLEAN)


@pytest.mark.parametrize("block", [150, 1 << 20])
def test_unreadable_rows_are_set_aside_under_their_own_numbers(monkeypatch, block):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", block)
    faults = ["a,b\n", "soon,1,2,x,3,\n", "2016-03-01,1,2,x,-3,\n", "2016-03-01,1,1.23457E+11,x,3,\n"]
    nameless = "2016-03-01,1,,login,,\n2016-03-01,,2,job,,\n"
    records, tally = read("Title\n" + CLEAN + "".join(fault + FIRST * 2 for fault in faults) + nameless)
    assert sorted(set_aside(tally)) == [
        (5, "it has 2 columns where the header has 6"),
        (8, "column 'time' isn't a time"),
        (11, "column 'duration' isn't a number of seconds, zero or more"),
        (14, "a spreadsheet has rounded the ID in column 'patient'; export that column as text"),
    ]
    assert (len(records), tally.no_patient, tally.no_user, tally.rows) == (10, 1, 1, 16)


def test_a_workbook_numbers_rows_as_excel_does_and_trusts_no_long_number():
    _, tally = read(workbook(Log=[[], [], HEADER, *TYPED, [TYPED[0][0], 1, 761337610469261945.0]]))
    assert [(row, reason[:25]) for row, reason in set_aside(tally)] == [(6, "a spreadsheet has rounded")]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\ufeff\n\n", {}, "is empty"),
        (CLEAN.replace("patient", "who"), {}, "no column for patient. Name it with --map patient=COLUMN"),
        (CLEAN, {"mapping": {"user": "clerk"}}, "no column 'clerk'"),
        (CLEAN, {"mapping": {"colour": "user"}}, "--map names 'colour'"),
        (CLEAN, {"encoding": "hex"}, "Unknown encoding"),
        (CLEAN[:-20], {}, "cut off in row 3"),
        (gzip.compress(CLEAN.encode())[:-12], {}, "cut off or damaged"),
        (CLEAN.encode("utf-16")[:-1], {}, "isn't utf-16 text"),
        (SAVED["workbook"][:-100], {}, "cut off or damaged"),
        (SAVED["Parquet"][:-10], {}, "cut off or damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), {}, "damaged, or isn't a workbook"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", {}, "isn't in a format"),
        ("<html><table><tr><td>time", {}, "isn't in a format"),
        ("time,user,patient\nsoon,1,2\nlater,1,2\n2024-01-01,1,2\n", {}, "2 of 3 rows can't be read. In row 2"),
        ('time,user,patient\n2024-01-01,1,"2\n2024-01-01,1,3\n', {}, "row 2: a quotation mark is never closed"),
        ("Audit\n" * 30 + CLEAN, {}, "header within its first 30 lines"),
        (table(header=[*HEADER, *["x" * 99] * 700]), {}, "header past the limit of 64 KB"),
        (table(header=[*HEADER, *["x"] * 2000]), {}, "limit of 2,000 columns"),
        ("user,role,department\n1,Nurse,Ward 1\n", {}, "add --as staff"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_input_is_refused_with_its_cause(content, options, message):
    with pytest.raises(Refusal, match=message):
        read(content, **options)


def test_a_long_cell_is_read_in_an_untidy_file_too():
    long = "a, b" * 50_000
    assert values(table(separator=", ", routine=lambda _: long), columns="routine") == [(long,)] * 2


def test_a_refusal_leaves_no_parser_running():
    before = set(threading.enumerate())
    with pytest.raises(Refusal, match="no column for patient") as held:
        read(CLEAN.replace("patient", "who"))
    assert held.value and set(threading.enumerate()) <= before


def test_a_row_in_another_encoding_and_of_the_wrong_width_is_refused_quietly(capfd):
    with pytest.raises(Refusal, match="isn't UTF-8 text"):
        read(CLEAN.encode() + "é,1\n".encode("cp1252") + FIRST.encode())
    assert not capfd.readouterr().err


def test_a_file_with_no_header_is_refused_without_quoting_its_rows():
    with pytest.raises(Refusal) as refusal:
        read(FIRST + SECOND)
    assert "57837" not in str(refusal.value)


def test_a_success_column_counts_zero_as_a_refusal_and_an_outcome_column_does_not():
    text = "time,user,patient,{}\n2024-01-01,1,2,0\n2024-01-01,1,2,1\n"
    assert values(text.format("Success"), columns="refused") == [(True,), (False,)]
    assert values(text.format("outcome"), columns="refused") == [(False,), (False,)]


def test_a_preview_shows_the_sheet_with_the_log():
    shown = preview(Source.of_bytes("log.xlsx", SAVED["workbook in sheets"]), Reading())
    assert (shown.columns, shown.mapping["time"], len(shown.rows)) == (HEADER, "time", 1)
