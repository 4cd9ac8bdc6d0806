import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorward.spreadsheet import cell_text, encode_csv, text_cell


@given(st.text("'=+-@ \t\rx", max_size=5))
def test_text_never_starts_a_formula_and_reads_back(text):
    cell = text_cell(text)
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert cell_text(cell) == text


@pytest.mark.parametrize("text", ["Ann", "'t Hooft", "O'Neil", "a=b", ""])
def test_harmless_text_is_unchanged(text):
    assert text_cell(text) == cell_text(text) == text


def test_numbers_stay_numbers():
    row = ["-x", -1.5, np.float64(0.1) + 0.2, 7, True, np.False_, None, np.nan, "a,b"]
    assert encode_csv([row]) == b'\'-x,-1.5,0.30000000000000004,7,1,0,,,"a,b"\r\n'
