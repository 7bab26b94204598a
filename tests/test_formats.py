"""Other programs' files, and awkward layouts, give the clean table's model."""

import bz2
import csv
import gzip
import io
import lzma
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import close, surveyed
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

import gausskit as gk
from gausskit.io.tables import TableFiles

FRAME, Y = surveyed((60, 40, 30))
TABLE = FRAME.round(3).assign(y=Y)
HOLED = TABLE.assign(a=TABLE.a.where(TABLE.index % 10 > 0), site=TABLE.site.where(TABLE.index % 9 > 0))
HEAD, BODY = TABLE.to_csv(index=False, lineterminator="\n").split("\n", 1)
SITES = ["wood", "hill", "shore", "marsh"]


@pytest.fixture
def gives(cli):
    """Check that a file gives the table's model, and return what fitting it said."""

    def check(path, options="", table=TABLE, target="y"):
        said = cli(
            ["fit", str(path), "--target", target, "--model", "lda", "-o", "m.gk", *options.split()]
        ).err
        found = pd.read_csv(io.StringIO(cli(f"predict m.gk {path} {options}").out))
        close(found[["p_u", "p_v", "p_w"]], gk.LDA().fit(table, "y").predict_proba(table), 1e-7)
        return said

    return check


def written(content, name="t.txt"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def coded(table):
    sites = table.site.map({site: code for code, site in enumerate(SITES, 1)}).astype(float)
    labels = {"site": dict(enumerate(SITES, 1)), "y": dict(enumerate("uvw"))}
    return table.assign(site=sites, y=table.y.map("uvw".index)), labels


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_value_labels_name_levels_and_classes(ending, gives):
    table, labels = coded(HOLED)
    table = table.assign(day=pd.Timestamp("2026-03-04"))
    getattr(pyreadstat, f"write_{ending}")(table, "data", variable_value_labels=labels)
    assert "'day': dates" in gives("data", table=HOLED)
    assert gk.load("m.gk").levels_["site"] == SITES


def test_declared_missing_values_are_missing(gives):
    table, labels = coded(HOLED)
    labels["site"][9] = labels["a"] = None
    labels = {"site": labels["site"] | {9: "refused"}, "a": {-99: "lost"}, "y": labels["y"]}
    table = table.fillna({"a": -99, "site": 9})
    pyreadstat.write_sav(
        table, "t.sav", variable_value_labels=labels, missing_ranges={"a": [-99], "site": [9]}
    )
    gives("t.sav", table=HOLED)


def test_statas_lettered_missing_values_are_missing(gives):
    table = HOLED.astype({"a": object}).fillna({"a": "b"})
    pyreadstat.write_dta(table, "t.dta", missing_user_values={"a": ["b"]})
    gives("t.dta", table=HOLED)


def test_a_number_with_one_labelled_value_stays_a_number(gives):
    table = TABLE.assign(b=(TABLE.b * 10).round().where(TABLE.index > 2, 99))
    pyreadstat.write_sav(table, "t.sav", variable_value_labels={"b": {99: "unknown"}})
    assert "'b' is read as numbers, its labelled values included: 99 (unknown)" in gives("t.sav", table=table)


@pytest.mark.parametrize("writer,name", [("xport", "t.xpt"), ("por", "t.por")])
def test_transport_files(writer, name, gives):
    getattr(pyreadstat, f"write_{writer}")(HOLED, name)
    gives(name, table=HOLED)


@pytest.mark.parametrize("name,program", [("t.sav", "SPSS"), ("t.dta", "Stata"), ("t.sas7bdat", "SAS")])
def test_a_damaged_statistical_file(name, program, cli):
    assert f"readable {program} file" in cli(["describe", written(b"\x00" * 99, name)], fail=True).err


@pytest.mark.parametrize("quote", ["'", '"'])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_arff(quote, pack, gives):
    table = HOLED.replace({"marsh": "salt, märsh"}).assign(soil=(HOLED.soil == "wet").astype(int).astype(str))
    text = (
        "% Leaves\n\n@RELATION leaves\n@attribute 'a' REAL\n"
        "@attribute site {wood, hill,shore,'salt, märsh'}\n@attribute b\tnumeric\n@attribute soil {0,1}\n"
        "@attribute y{u,v,w}\n@attribute 'its name' string\n@data\n% first\n"
    )
    rows = table.assign(name=[f"leaf, no. {row}" for row in table.index])
    text += rows.to_csv(index=False, header=False, na_rep="?", quotechar="'")
    assert "'its name'" in gives(written(pack(text.replace("'", quote).encode())), table=table)
    assert gk.load("m.gk").levels_ == {"site": ["wood", "hill", "shore", "salt, märsh"], "soil": ["0", "1"]}


@pytest.mark.parametrize("keys", [["y"], ["site", "y"]])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_partitioned_folder(keys, library, cli):
    table = HOLED.replace({"u": "007", "marsh": "salt marsh/mud"})
    folder = Path("year=2026", "t")
    folder.mkdir(parents=True)
    if library == "pandas":
        table.set_axis(table.index[::-1] ** 2).to_parquet(folder, partition_cols=keys)
    else:
        pl.from_pandas(table).write_parquet(folder, partition_by=keys)
    (folder / "_SUCCESS").touch()
    (folder / "README").write_text("Leaves")
    cli(f"fit {folder} --target y --model lda -o m.gk")
    model = gk.load("m.gk")
    assert list(model.classes_) == ["007", "v", "w"] and set(model.feature_names_in_) == set(FRAME)
    close(model.predict_proba(table), gk.LDA().fit(table, "y").predict_proba(table), 1e-7)


def test_the_parts_of_a_folder_come_in_the_order_of_their_numbers(gives, cli):
    os.mkdir("t")
    for part, start in enumerate(range(0, len(TABLE), 10)):
        TABLE[start : start + 10].to_parquet(f"t/part.{part}.parquet", index=False)
    gives("t")
    os.mkdir("t/_delta_log")
    assert "Delta table" in cli("describe t", fail=True).err


def test_the_sheet_that_has_the_named_columns(gives):
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"Variable": list(TABLE), "Place": range(5)}).to_excel(
            book, sheet_name="Key", index=False
        )
        TABLE.to_excel(book, sheet_name="Data", index=False, startrow=1)
    assert "'Data'" in gives("t.xlsx")


@pytest.mark.parametrize(
    "rows",
    [
        "cm,,g,,",
        "(m2),-,mg / 100 g,-,-",
        "<dbl>,<fct>,<dbl>,<fct>,<chr>",
        "continuous,discrete,continuous,discrete,discrete\n,,,,class",
        "Length of leaf,Where found,Dry mass,Ground,Kind\ncm,,g,,",
    ],
)
def test_rows_of_units_or_types_are_skipped(rows, gives):
    text = f"{HEAD}\n{rows}\n{BODY}"
    assert gives(written(text)).count("Skipped a row of units") == 1 + rows.count("\n")
    pd.DataFrame(csv.reader(io.StringIO(text))).to_excel("t.xlsx", index=False, header=False)
    gives("t.xlsx")


@pytest.mark.parametrize("row", ["ND,hill,ND,dry,u", "<0.5,,<0.1,,", "about 3,,,,", "cm,,1.5,,"])
def test_a_first_row_of_faulty_data_is_no_row_of_units(row, cli):
    assert "line 2, column 'a'" in cli(["describe", written(f"{HEAD}\n{row}\n{BODY}")], fail=True).err


def test_labels_under_a_header_one_name_short(gives):
    text = TABLE.set_index("y").to_csv(index_label=False, sep="\t")
    assert "'unnamed 1'" in gives(written(text), target="unnamed 1")


@pytest.mark.parametrize("quoted", [False, True])
def test_any_run_of_spaces_and_tabs(quoted, gives):
    table = TABLE.replace({"marsh": "salt  marsh"}) if quoted else TABLE
    rng = np.random.default_rng(0)
    cells = [list(table), *table.replace({"salt  marsh": '"salt  marsh"'}).astype(str).to_numpy()]
    blanks = ["\t", "  ", " \t\t", " "]
    text = "".join(
        "".join(rng.choice(blanks) + cell for cell in row) + rng.choice(["\n", " \t\n"]) for row in cells
    )
    gives(written(text), "--separator space", table)
    assert gk.load("m.gk").levels_["site"] == sorted(set(table.site))


def test_skip_passes_over_prose(gives, cli):
    prose = 'Leaves, from four sites, in 2026, by hand, "dried\n\n1,2,3,4,5\n'
    gives(written(f"{prose}{HEAD}\n{BODY}"), "--skip 3")
    assert "line 5" in cli(["describe", written(f"{prose}{HEAD}\n1,2\n{BODY}"), "--skip", "3"], fail=True).err
    pd.DataFrame([list("pqrst"), range(5), list(TABLE), *TABLE.to_numpy()]).to_excel(
        "t.xlsx", index=False, header=False
    )
    gives("t.xlsx", "--skip 2")
    TABLE.to_parquet("t.parquet")
    assert "no lines to skip" in cli("describe t.parquet --skip 1", fail=True).err


SIDEWAYS = TABLE.set_axis([f"leaf {row}" for row in TABLE.index])
TRANSPOSED = {
    "labels last": SIDEWAYS.T.to_csv(),
    "labels first": SIDEWAYS[["y", *FRAME]].T.to_csv(index_label="leaf"),
    "labels first, with an empty corner": SIDEWAYS[["y", *FRAME]].T.to_csv(),
    "no corner": SIDEWAYS.T.to_csv(index_label=False),
    "labels as names": TABLE[["y", *FRAME]].T.to_csv(header=False),
    "decimal commas": SIDEWAYS.T.astype(str).replace(r"\.", ",", regex=True).to_csv(sep=";"),
}


@pytest.mark.parametrize("form", TRANSPOSED)
def test_a_column_for_each_case(form, gives, cli):
    path = written(TRANSPOSED[form])
    assert "--transpose" in cli(f"fit {path} --target y -o m.gk", fail=True).err
    assert "--transpose" not in gives(path, "--transpose")


def test_a_transposed_sheet(gives):
    SIDEWAYS.T.to_excel("t.xlsx")
    gives("t.xlsx", "--transpose")


def made_by(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zipped(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("t.csv", HEAD)


UNREAD = {
    "zip archive": made_by(zipped),
    "bzip2": bz2.compress(BODY.encode()),
    "xz": lzma.compress(BODY.encode()),
    "svmlight": made_by(
        lambda buffer: dump_svmlight_file(np.eye(3) / 3, [0, 1, 1], buffer, comment="Leaves")
    ),
    "MATLAB": made_by(lambda buffer: savemat(buffer, {"x": np.eye(2)})),
    "NumPy": made_by(lambda buffer: np.save(buffer, np.eye(2))),
    "Feather": made_by(TABLE.to_feather),
    "pickle": pickle.dumps(TABLE),
    "JSON": TABLE.to_json(orient="records").encode(),
    "R data": gzip.compress(b"X\n\x00\x00\x00\x03"),
    "sparse ARFF": b"@relation r\n@attribute x real\n@data\n{0 1.5}\n",
}


@pytest.mark.parametrize("name", UNREAD)
def test_a_format_that_is_not_read_is_named(name, cli):
    said = cli(["describe", written(UNREAD[name])], fail=True).err
    assert name in said and "encoding" not in said


def cells_read(rows, **dialect):
    with open("t.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([["note", "x", "y"], *([cell, 1.5, "u"] for cell in rows)])
    return [cell for chunk in TableFiles(["t.csv"]).read([], ["note"]) for cell in chunk.texts["note"]]


@pytest.mark.parametrize("cell", ["x^2", "x\x01", "a" * 140_000 + ", b", 'say "a" ,b', 'a "b"  \nc'], ids=len)
def test_valid_csv_is_read_as_it_is(cell, cli):
    assert cells_read([cell, "plain"]) == [cell, "plain"]


def test_any_valid_csv_is_read_as_it_is(cli):
    @given(
        st.lists(st.text('a ,"\n', max_size=8).map("<{}>".format), min_size=1, max_size=6),
        st.sampled_from([0, 1]),
    )
    def check(rows, quoting):
        assert cells_read(rows, quoting=quoting) == rows

    check()
