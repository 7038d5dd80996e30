import pandas as pd
import pytest

from costcore import InputError
from flopsheet.compare.readers.curves import read_curves
from flopsheet.compare.readers.methods import read_study


@pytest.fixture
def compare(flopsheet, tmp_path):
    def run(rows, options=""):
        (tmp_path / "m.csv").write_text(f"method,quality,cost\n{rows}", encoding="utf-8")
        return flopsheet("compare", tmp_path / "m.csv", "--max quality --min cost --json", options)

    return run


def test_a_column_of_two_currencies_needs_a_rate(compare):
    rows = "A,80,$100\nB,80,¥900"
    compare(rows).refused("mixes JPY and USD", "--rate JPY=")
    assert compare(rows, "--rate jpy=0.01").json["frontier"] == ["B"]
    assert compare("A,80,€100\nB,80,€900").json["frontier"] == ["A"]


def test_equal_costs_in_two_currencies_tie(compare):
    assert sorted(compare("A,80,$220\nB,80,€200", "--rate EUR=1.1").json["frontier"]) == ["A", "B"]


@pytest.mark.parametrize("cell", ["Infinity", "inf", "-inf"])
def test_a_diverged_run_has_no_value(compare, cell):
    assert compare(f"A,80,100\nB,90,{cell}").json["frontier"] == ["A"]


def test_a_name_alone_does_not_make_a_total(compare):
    assert compare("mean,82,20\nmax,80,30\nsum,85,10").json["frontier"] == ["sum"]
    assert [
        curve.name for curve in read_curves("method,step,acc\nsum,1,50\nsum,2,60\nmax,1,40\nmax,2,45", "f")
    ] == ["sum", "max"]
    table = read_study("method,quality,cost\nA,82,20\nB,80,30\nTotal,,50", "f")
    assert table.methods == ("A", "B")
    assert "1 total row" in table.notes[0]


def test_a_table_copied_from_a_paper():
    rows = ["model|acc|size|train time", ":--|--:|--|--", "7B|**91.5 ± 0.3**|7B|2h", "350M|80.5|350M|30min"]
    study = read_study("\n".join(rows), "t")
    assert study.methods == ("7B", "350M")
    assert study.columns == {"acc": (91.5, 80.5), "size": (7e9, 3.5e8), "train time (hours)": (2, 0.5)}


def test_curves_are_read_from_parquet():
    content = pd.DataFrame({"method": ["A", "A"], "step": [1, 2], "loss": [3.0, 2.5]}).to_parquet()
    (curve,) = read_curves(content, "curves.parquet")
    assert (curve.name, curve.x, curve.y) == ("A", (1, 2), (3, 2.5))


def test_microseconds_are_converted():
    study = read_study("method,latency\nA,1.5ms\nB,2ms\nC,90µs\nD,120us\nE,3ms", "t")
    assert study.columns == {"latency": (1.5, 2, 0.09, 0.12, 3)}


def test_an_average_is_not_a_method():
    rows = "method,acc,cost\na,90,12\nb,60,4\n"
    assert read_study(rows + "Average,75,8", "t").methods == ("a", "b")
    assert read_study(rows + "all layers,75,9", "t").methods == ("a", "b", "all layers")


def test_a_missing_percent_sign_is_not_a_hundredfold_gain():
    with pytest.raises(InputError, match="'85' has no % sign"):
        read_study("method,acc\na,91%\nb,85", "t", required=["acc"])


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ("Family,Model,acc CNN,ResNet,1 CNN,VGG,2 ViT,DeiT,3", ("ResNet", "VGG", "DeiT")),
        ("team,notes,net,acc red,slow,P,1 red,fast,Q,2", ("P", "Q")),
        ("model_type,net,acc cnn,P,1 cnn,Q,2", ("P", "Q")),
        ("method,gpu,acc A,T4,1 A,L4,2 B,H100,3", ("A, T4", "A, L4", "B")),
        ("model,data,acc A,c4,1 A,wiki,2 B,c4,3 B,wiki,4", ("A, c4", "A, wiki", "B, c4", "B, wiki")),
        ("method,lr,acc A,0.1,1 A,0.2,2 B,0.1,3", ("A, lr 0.1", "A, lr 0.2", "B")),
        ("family,model,seed,acc cnn,P,1,1 cnn,P,2,2 cnn,Q,3,3 cnn,Q,4,4", ("P", "Q")),
        ("method,lr,seed,acc A,1,0,1 A,1,1,2 A,2,0,3 A,2,1,4", ("A, lr 1", "A, lr 2")),
        ("method,params,acc A,7B,1 A,350M,2", ("A, params 7B", "A, params 350M")),
        ("model,acc 2D,1 3D,2", ("2D", "3D")),
        ("method,acc A,1 B,2 A,3", ("A (line 2)", "B", "A (line 4)")),
    ],
)
def test_methods_are_named_by_what_tells_their_rows_apart(rows, names):
    assert read_study(rows.replace(" ", "\n"), "m.csv").methods == names
