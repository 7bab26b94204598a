"""One rule gives each column its role, in frames, files and clusters of any length."""

import io
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import close, surveyed

import gausskit as gk
from gausskit.io.tables import table_files

FRAME, Y = surveyed()
TABLE = FRAME.assign(y=Y).sort_values("y", kind="stable", ignore_index=True)
ROWS = TABLE.index.to_numpy()
CODES = pd.factorize(TABLE.y)[0]
SHUFFLED = np.random.default_rng(0).permutation(len(Y))
EXPECTED = gk.LDA().fit(TABLE, "y").predict_proba(TABLE)

pytestmark = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")


@pytest.fixture(autouse=True)
def in_small_blocks(tmp_path, monkeypatch):
    """Files outrun their head, which then holds only one class."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gausskit.io.tables.delimited._PIECE", 64)
    monkeypatch.setattr(table_files, "BATCH_BYTES", 2000)
    monkeypatch.setattr(table_files, "_HEAD_BYTES", 1500)


def written(table, name="t.csv", **options):
    table.to_csv(name, index=False, **options)
    return name


def in_batches(table, size):
    model = gk.LDA()
    for start in range(0, len(table), size):
        model.partial_fit(table[start : start + size], "y")
    return model


FITS = {
    "pandas": lambda table: gk.LDA().fit(table, "y"),
    "polars": lambda table: gk.LDA().fit(pl.from_pandas(table), "y"),
    "lazy": lambda table: gk.LDA().fit(pl.from_pandas(table).lazy(), "y"),
    "Dask": lambda table: gk.LDA().fit(dd.from_pandas(table, npartitions=30), "y"),
    "file": lambda table: gk.LDA().fit(written(table), "y"),
    "batches": lambda table: in_batches(table, 7),
}
every_way = pytest.mark.parametrize("fit", FITS.values(), ids=FITS)

LEFT_OUT = [
    ("name", [f"bird {row}" for row in ROWS], "mostly distinct text"),
    ("ticket", [f"PC {row}" if row % 3 else str(10_000 + row) for row in SHUFFLED], "mostly distinct text"),
    ("day", [f"2026-03-{1 + row % 4:02}" for row in ROWS], "dates or times"),
    ("seen", [f"{1 + row % 4}.3.2026" for row in ROWS], "dates or times"),
    ("when", pd.to_datetime(ROWS % 5, unit="D"), "dates or times"),
    ("long_y", "kind " + TABLE.y, "the target under other names"),
    ("y_code", CODES, "the target under other names"),
    ("No.", ROWS + 1, "row numbers"),
    ("obs", TABLE.groupby("y").cumcount() + 1, "row numbers"),
    ("case", ROWS % 60, "row numbers"),
    ("Unnamed: 0", SHUFFLED, "row numbers"),
    ("Sample Number", SHUFFLED % 100, "identifiers"),
    ("PassengerId", SHUFFLED, "identifiers"),
    ("subject", ROWS // 10, "identifiers"),
    ("patient_id", [f"P{row // 10}" for row in ROWS], "identifiers"),
    ("specimen", [f"S{row // 3}" for row in ROWS], "identifiers"),
]


@every_way
@pytest.mark.parametrize("name,values,reason", LEFT_OUT, ids=[name for name, *_ in LEFT_OUT])
def test_what_is_left_out(fit, name, values, reason):
    model = fit(TABLE.assign(**{name: values}))
    assert model.notes_ == [f"Left out {name!r}: {reason}."]
    close(model.predict_proba(TABLE), EXPECTED)


KEPT = [
    ("year", 1900 + ROWS * 2 + SHUFFLED % 2, None),
    ("cell number", SHUFFLED * 7, None),
    ("has_id", SHUFFLED % 2, None),
    ("id", SHUFFLED / 8 + 0.01, None),
    ("nearly_code", np.where(ROWS == 200, 0, CODES), None),
    ("doors", np.array(["2", "4", "more"])[SHUFFLED % 3], ["2", "4", "more"]),
    ("age", np.array(["<30", "30-49", "50+"])[SHUFFLED % 3], ["30-49", "50+", "<30"]),
    ("animal", np.array(["cat", "dog", "hen"])[SHUFFLED % 3], ["cat", "dog", "hen"]),
    ("garage", np.array(["None", "one"])[SHUFFLED % 2], ["None", "one"]),
    ("plot", [f"p{row % 40}" for row in ROWS], [f"p{row}" for row in range(40)]),
]


@every_way
@pytest.mark.parametrize("name,values,levels", KEPT, ids=[name for name, *_ in KEPT])
def test_what_is_kept(fit, name, values, levels):
    table = TABLE.assign(**{name: values})
    model = fit(table)
    assert model.feature_names_in_[-1] == name and model.levels_.get(name) == levels and model.notes_ == []
    close(model.predict_proba(table), gk.LDA().fit(table, "y").predict_proba(table))


@every_way
def test_a_measurement_that_the_class_fixes_decides_it(fit):
    table = TABLE.assign(dose=5 * CODES)
    model = fit(table)
    assert model.score(table, "y") == 1 and "leak" in model.notes_[0]


@every_way
def test_levels_that_differ_in_case_or_spaces_are_one(fit):
    model = fit(TABLE.assign(site=TABLE.site.where(ROWS % 3 > 0, " " + TABLE.site.str.title())))
    assert model.levels_["site"] == ["hill", "marsh", "shore", "wood"]
    assert model.notes_ == [
        "Levels that differ only in letter case are one, such as 'Hill' and 'hill' in 'site'."
    ]
    close(model.predict_proba(TABLE.assign(site=TABLE.site.str.upper())), EXPECTED)


@every_way
def test_a_category_that_starts_empty(fit):
    table = TABLE.assign(site=TABLE.site.where(ROWS >= 60))
    close(fit(table).predict_proba(table), gk.LDA().fit(table, "y").predict_proba(table), 1e-7)


def test_batches_of_a_csv_file_whose_first_has_no_text():
    table = TABLE.assign(site=TABLE.site.where(ROWS >= 60))
    model = gk.LDA()
    for part in pd.read_csv(written(table), chunksize=50):
        model.partial_fit(part, "y")
    close(model.predict_proba(table), gk.LDA().fit(table, "y").predict_proba(table), 1e-7)


@pytest.mark.parametrize("empty", ["a", "site"])
def test_batches_in_which_an_empty_column_has_the_type_of_text(empty):
    table = pl.from_pandas(TABLE.assign(**{empty: TABLE[empty].where((ROWS >= 20) & (ROWS < 330))}))
    model = gk.LDA()
    for part in table[:20].cast({empty: pl.String}), table[20:330], table[330:].cast({empty: pl.String}):
        model.partial_fit(part, "y")
    close(model.predict_proba(table), gk.LDA().fit(table, "y").predict_proba(table), 1e-7)
    assert model.notes_ == []


def test_a_number_does_not_turn_into_a_category():
    model = gk.LDA().fit(TABLE.assign(note=pd.Series(dtype="string")), "y")
    for learner in model, in_batches(TABLE, 200):
        with pytest.raises(ValueError, match="column 'a' holds 'tall'"):
            learner.partial_fit(TABLE.assign(a="tall", note="x"), "y")


@pytest.mark.parametrize("slip", ["hill.", "\uff48ill", "hi\u200bll"])
def test_levels_that_look_alike_are_told_of(slip):
    (note,) = gk.LDA().fit(TABLE.assign(site=TABLE.site.where(ROWS != 9, slip)), "y").notes_
    assert note.startswith("Kept apart") and repr(slip) in note and "'hill'" in note


def test_a_factor_of_names_is_left_out():
    table = TABLE.assign(name=pd.Categorical([f"bird {row}" for row in ROWS]))
    assert gk.LDA().fit(table, "y").notes_ == ["Left out 'name': mostly distinct text."]


def test_a_batch_may_be_changed_or_lose_a_column_that_was_left_out():
    model = gk.LDA()
    first = TABLE[:3].assign(name=list("pqr"))
    model.partial_fit(first, "y")
    first.loc[:, "a"] = 0.0
    model.partial_fit(TABLE[3:30].assign(name=[f"n{row}" for row in range(27)]), "y").partial_fit(
        TABLE[30:], "y"
    )
    close(model.predict_proba(TABLE), EXPECTED)


@pytest.mark.parametrize("copies", [1, 150])
def test_a_categorical_of_integers_is_a_category_at_any_length(copies):
    table = pd.concat([TABLE.assign(site=pd.Categorical(pd.factorize(TABLE.site)[0] * 5))] * copies)
    table.to_parquet("t.parquet", index=False)
    for source in table, "t.parquet":
        model = gk.LDA().fit(source, "y")
        assert model.levels_["site"] == ["0", "5", "10", "15"]
        close(model.predict_proba(table[: len(Y)].astype({"site": float})), EXPECTED)
    numeric = gk.LDA().fit(table.astype({"site": int}), "y")
    close(numeric.predict_proba(table), numeric.predict_proba(table.astype({"site": int})))


def test_a_category_has_at_most_a_thousand_levels(cli):
    table = pd.concat([TABLE] * 30, ignore_index=True)
    for count, note in (1000, []), (1001, ["Left out 'town': over 1,000 levels."]):
        assert (
            gk.NaiveBayes(shrinkage=0.1)
            .fit(table.assign(town=pd.Categorical(table.index % count)), "y")
            .notes_
            == note
        )
    written(table.assign(town=table.index))
    assert (
        "'town' has over 1,000 levels"
        in cli("fit t.csv --target y --categorical town -o m.gk", fail=True).err
    )
    model = gk.LDA().fit(TABLE, "y")
    with pytest.raises(ValueError, match="'site' has over 1,000 levels"):
        model.partial_fit(table.assign(site=table.index.astype(str)), "y")
    close(model.predict_proba(TABLE), EXPECTED)


def test_a_long_column_of_names_is_left_out():
    table = pd.concat([TABLE] * 30, ignore_index=True)
    table = table.assign(name="n" + table.index.astype(str))
    for way in "pandas", "polars":
        assert FITS[way](table).notes_ == ["Left out 'name': mostly distinct text."]


@every_way
def test_a_stray_word_among_numbers_is_an_error(fit):
    with pytest.raises(ValueError, match=r"column 'a'.*'about 3'"):
        fit(TABLE.assign(a=TABLE.a.astype(str).where(ROWS != 0, "about 3")))


@every_way
def test_numbers_that_are_mostly_not_detected_are_no_category(fit):
    with pytest.raises(ValueError, match=r"column 'a'.*'ND'"):
        fit(TABLE.assign(a=TABLE.a.round(1).astype(str).where((ROWS > 100) & (ROWS % 3 == 0), "ND")))


def test_a_file_is_read_once_if_its_head_shows_every_level(monkeypatch):
    passes = []
    read = table_files.TableFiles.read
    monkeypatch.setattr(table_files.TableFiles, "read", lambda *given: passes.append(1) or read(*given))
    for table, expected in (
        (FRAME.assign(y=Y), 2),
        (TABLE.sort_values("site"), 3),
        (TABLE[["a", "b", "y"]], 1),
    ):
        passes.clear()
        gk.LDA().fit(written(table), "y")
        assert len(passes) == expected  # with categories, the first is of the head alone


def test_marks_for_a_missing_cell_in_a_category():
    holed = TABLE.assign(site=TABLE.site.where(ROWS % 9 > 0))
    model = gk.LDA().fit(written(holed, na_rep="NA"), "y")
    assert model.notes_ == ["'NA' in a column of text is read as a missing cell."]
    close(model.predict_proba("t.csv"), gk.LDA().fit(holed, "y").predict_proba(holed))
    regions = holed.fillna("NA")
    model = gk.LDA().fit(regions, "y")
    with warnings.catch_warnings(action="error"):
        close(model.predict_proba("t.csv"), model.predict_proba(regions))


# The commands

MESSY = TABLE.assign(site=pd.factorize(TABLE.site)[0], cost=np.cos(ROWS), tag=ROWS * 3.5)


def scores(cli, line):
    return pd.read_csv(io.StringIO(cli(line).out))


def test_the_options_choose_the_columns(cli):
    said = cli(
        f"fit {written(MESSY)} --target y --model lda --categorical SITE --exclude cost --id Tag -o m.gk"
    ).err
    assert said.splitlines() == [
        "note: Used 2 columns of numbers ('a' and 'b') and 2 categories ('site' and 'soil').",
        "note: Left out 'cost': as asked; 'tag': identifiers.",
    ]
    found = scores(cli, "predict m.gk t.csv --keep Soil")
    assert list(found)[:3] == ["tag", "Soil", "predicted"] and list(found.tag) == list(MESSY.tag)
    close(found.iloc[:, 3:], EXPECTED)
    assert "does not take 'cost' and 'tag'" in cli("evaluate m.gk t.csv").err
    assert scores(cli, f"predict m.gk {written(MESSY.drop(columns='tag'))}").columns[0] == "predicted"


def test_the_report_names_rows_by_their_identifier(cli):
    table = TABLE.assign(a=TABLE.a.where(ROWS != 222, 60), bird=[f"K-{row}" for row in ROWS])
    cli(f"report {written(table)} --target y --id bird -o r.html")
    with open("r.html", encoding="utf-8") as page:
        assert ">K-222<" in page.read().partition("Atypical rows")[2]


@pytest.mark.parametrize("name,values,reason", LEFT_OUT, ids=[name for name, *_ in LEFT_OUT])
def test_columns_overrides_the_rule(name, values, reason, cli):
    fit = ["fit", written(TABLE.assign(**{name: values})), "--target", "y", "--model", "naive", "-o", "m.gk"]
    assert ("--columns" in cli(fit).err) == (reason in ("row numbers", "identifiers"))
    cli([*fit, "--columns", "a", "site", name])
    assert list(gk.load("m.gk").feature_names_in_) == ["a", "site", name]


def test_the_advice_on_a_stray_word_works(cli):
    written(TABLE.assign(rooms=np.where(ROWS == 300, "5+", SHUFFLED % 4)))
    assert "--exclude or --categorical" in cli("fit t.csv --target y -o m.gk", fail=True).err
    cli("fit t.csv --target y -o m.gk --categorical rooms")
    cli("fit t.csv --target y -o m.gk --exclude rooms")
    written(TABLE.assign(a=np.where(ROWS == 300, "oops", TABLE.a)))
    assert "--" not in cli("predict m.gk t.csv", fail=True).err
    assert cli("fit t.csv --target y -o m.gk --columns a b", fail=True).err.endswith("in --exclude.\n")
    cli("fit t.csv --target y -o m.gk --columns a b --exclude a")


def test_a_later_file_may_lack_text_and_counters():
    first = written(
        TABLE[:200].assign(name=[f"bird {row}" for row in range(200)], row=range(200)), "first.csv"
    )
    model = gk.LDA().fit([first, written(TABLE[200:])], "y")
    assert model.notes_ == ["Left out 'name' and 'row': not in every file."]
    close(model.predict_proba(TABLE), EXPECTED)


@pytest.mark.parametrize("options", ["--exclude y", "--columns a --id a", "--id site --categorical site"])
def test_a_column_has_one_use(options, cli):
    assert "given two" in cli(f"fit {written(TABLE)} --target y -o m.gk {options}", fail=True).err


def test_the_commands_name_an_unseen_level_once(cli):
    cli(f"fit {written(TABLE)} --target y --model lda -o m.gk")
    written(TABLE.assign(site=TABLE.site.where(ROWS % 2 > 0, "dune")))
    for command in "predict", "evaluate":
        assert cli(f"{command} m.gk t.csv").err.count("'dune' in 'site'") == 1


def test_categories_go_by_position_without_a_header(cli):
    cli(f"fit {written(TABLE)} --target y --model lda -o m.gk")
    close(scores(cli, f"predict m.gk {written(TABLE[list(FRAME)], header=False)}").iloc[:, 1:], EXPECTED)


def test_answers_under_a_name_that_is_one_of_them(cli):
    answers = pd.DataFrame(np.where(SHUFFLED[:, None] % [2, 3, 5] > 0, "y", "n"), columns=["q1", "q2", "y"])
    cli(f"fit {written(answers)} --target y --model lda -o m.gk")
    close(gk.load("m.gk").means_, gk.LDA().fit(answers, "y").means_)
