import io
import shutil
import subprocess
import sys

import pytest

from cardhall import InputError
from cardhall.train.curve import Curve, read_curve
from cardhall.train.report.csv_text import write_csv
from tests.games import ROOT

HEAD = "steps,seconds,against,games,mean,low,high\n"


def test_a_runs_curve_is_read_and_drawn_by_opponent(tmp_path):
    rows = "0,0.0,lowest,200,-4,-4.5,-3.5\n0,0.0,7,200,-7,-8,-6\n2048,4.5,lowest,200,3,2,4\n"
    (tmp_path / "curve.csv").write_text(HEAD + rows)
    curve = read_curve(tmp_path)
    assert curve.points[2]["seconds"] == 4.5
    assert curve.table().rows == [
        {"steps": "0", "against lowest": "-4.00 ± 0.50", "against 7": "-7.00 ± 1.00"},
        {"steps": "2,048", "against lowest": "+3.00 ± 1.00"},
    ]
    assert str(curve).split()[:5] == ["steps", "against", "lowest", "against", "7"]
    figure = curve.plot()
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[0, -4], [2048, 3]]
    assert "200 games" in figure.get_supxlabel()
    _, labels = curve.plot(Curve("other", curve.points[:1])).axes[0].get_legend_handles_labels()
    assert labels[1:] == [f"{tmp_path.name}, against 7", "other, against lowest"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda text: text.replace(",", ", ").replace("steps", "Steps").encode() + b"  \n,,\n",
    ],
)
def test_a_curve_is_the_same_however_untidy_its_csv(tmp_path, saved):
    point = {"steps": 2048, "against": "-mé", "games": 200, "mean": -0.5, "low": -1, "high": 0}
    write_csv(text := io.StringIO(), [point])
    (tmp_path / "curve.csv").write_bytes(saved(text.getvalue()))
    assert read_curve(tmp_path).points == [point]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        (HEAD.encode(), "has no rows"),
        (f"{HEAD}0,0.0,lowest,200".encode(), "'mean' is missing"),
        (f"{HEAD}inf,0.0,lowest,200,1,0,2".encode(), "steps must be a whole number.*not inf"),
        (f"{HEAD}20.480,0.0,lowest,200,1,0,2".encode(), "steps must be a whole number"),
        (f"{HEAD}0,0.0,lowest,200,1,5,0,2".encode(), "a row has more cells"),
        (f"{HEAD}0,0.0,lowest,200,1,0,2".replace(",", ";").encode(), "commas between cells"),
        (f"{HEAD[:-1]},exploitability\n0,0.0,lowest,200,1,0,2,1".encode(), "must all be numbers"),
        (b"\xff\xfe\x00", "is no curve"),
    ],
)
def test_a_missing_or_damaged_curve_is_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "curve.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_curve(tmp_path)


def test_the_curve_comes_from_the_checkpoint_without_torch(tmp_path):
    sample = ROOT / "tests/formats/big2-run-1"
    shutil.copy(sample / "checkpoint.safetensors", tmp_path)
    (tmp_path / "curve.csv").write_text("as a spreadsheet left it")
    assert read_curve(tmp_path).points == read_curve(sample).points
    code = (
        "import sys; from cardhall.train.curve import read_curve; read_curve(sys.argv[1]); "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)


def test_the_mean_of_runs_has_a_band_over_them_as_far_as_all_got():
    def curve(*scores):
        head = {"against": "lowest", "games": 200, "low": 0, "high": 0}
        return Curve("run", [head | {"steps": steps, "mean": mean} for steps, mean in scores])

    band = Curve.mean_of([curve((0, 0), (10, 2), (30, 6)), curve((0, 0), (20, 8))], "ppo")
    assert [(point["steps"], point["mean"]) for point in band.points] == [(0, 0), (10, 3), (20, 6)]
    assert band.points[1]["high"] == pytest.approx(3 + 12.706, abs=1e-3)
    assert "over the runs" in band.plot().get_supxlabel().replace("\n", " ")
    with pytest.raises(InputError, match="at least 2"):
        Curve.mean_of([band])


def test_exploitability_is_one_more_line_and_has_a_mean_over_runs():
    def curve(bound):
        point = {"steps": 5, "games": 200, "mean": 0, "low": 0, "high": 0, "exploitability": bound}
        point |= {"exploitability_low": bound - 0.1, "exploitability_high": bound + 0.1}
        return Curve("run", [point | {"against": name} for name in ("random", "expert")])

    (row,) = curve(0.5).table().rows
    assert list(row.items())[3:] == [("exploitability", "+0.50 ± 0.10")]
    line = Curve.mean_of([curve(0.5), curve(1)]).plot().axes[0].lines[2]
    assert (line.get_label(), line.get_xydata().tolist()) == ("exploitability", [[5, 0.75]])
