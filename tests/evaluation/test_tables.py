import csv

from ir_lm.evaluation.tables import Marked, Table

TABLE = Table(["system", "AP"], [["=a_b|<i>&\\x\n%", Marked(0.123456, True, "+")], ["b", -0.5]])


def test_csv_keeps_every_digit_and_runs_no_formula():
    assert list(csv.reader(TABLE.to_csv().splitlines()))[1:] == [
        ["'=a_b|<i>&\\x %", "0.123456"],
        ["b", "-0.5"],
    ]


def test_markdown():
    row = r"| =a\_b\|\<i\>\&\\x % | **0.1235**<sup>+</sup> |"
    assert TABLE.to_markdown().splitlines()[2] == row


def test_latex():
    name = r"=a\_b\textbar{}\textless{}i\textgreater{}\&\textbackslash{}x \%"
    assert TABLE.to_latex().splitlines()[4] == name + r" & \textbf{0.1235}\rlap{$^+$} \\"


def test_latex_has_commands_for_the_signs_that_pdflatex_lacks():
    row = Table(["system"], [["QL μ≥5, λΔ"]]).to_latex().splitlines()[4]
    assert row == r"QL $\mu$$\geq$5, $\lambda$$\Delta$ \\"


def test_html():
    assert "<th>=a_b|&lt;i&gt;&amp;\\x %</th><td><b>0.1235</b><sup>+</sup>" in TABLE.to_html()


def test_marks_do_not_shift_the_digits_of_plain_text():
    assert [line[13:] for line in TABLE.to_text().splitlines()] == [
        "       AP",
        "   0.1235+",
        "  -0.5000",
    ]
