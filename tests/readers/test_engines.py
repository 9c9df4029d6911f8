"""A table reads the same whether it is small, and read by Python's parser, or large, and read by Arrow's."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from composcope import InputError
from composcope.readers.files import delimited
from composcope.readers.files.source import Source

PLAIN = st.sampled_from(["red", "cup", "7", "007", "1.5", "é", "a b", "NA", "id"])
ODD = st.text('ab ",;\n\r\t\\#', max_size=4)
WRITTEN = st.one_of(
    PLAIN,
    PLAIN,
    st.builds("{}{}{}".format, st.sampled_from(["", " "]), PLAIN.map('"{}"'.format), st.sampled_from(["", "", " "])),
    ODD.map(lambda cell: '"' + cell.replace('"', '""') + '"'),
    ODD,
)


def reading(data, fast_from):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "FAST_FROM_BYTES", fast_from)
        try:
            table = delimited.read_delimited(Source("t", data), has_header=None, max_rows=1000)
        except InputError:
            return None
    return {name: list(column.texts) for name, column in table.columns.items()}, list(table.row_numbers), table.notes


@settings(max_examples=1000, deadline=None, derandomize=True)
@given(
    above=st.sampled_from([[], [], [""], ["A title"], ["A title", ""], ['"Two\nlines"']]),
    header=st.sampled_from([["id", "a", "b"], ['"id"', '"a\nb"', "c"], ["", "a", "b"], ["e", "red", "cup"]]),
    rows=st.lists(st.tuples(WRITTEN, WRITTEN), min_size=1, max_size=4),
    extra=st.sampled_from([None, None, [], ["", "", ""], ["id", "a", "b"], [" "], ["x"], ["x", "y", "z", ""]]),
    separator=st.sampled_from([",", ";", "\t", "|", ", "]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
)
@pytest.mark.slow
def test_both_parsers_agree(above, header, rows, extra, separator, end):
    body = [[f"e{i}", *cells] for i, cells in enumerate([("red", "cup")] * 3 + rows)]
    body[2:2] = [] if extra is None else [extra]
    data = end.join([*above, *map(separator.join, [header, *body]), ""]).encode()
    assert reading(data, 0) == reading(data, 1 << 30)


def test_a_large_file_loses_the_quotation_marks_after_its_spaces():
    data = ("id, a, b\n" + "".join(f'e{i}, "red", "cup"\n' for i in range(40_000))).encode()
    assert len(data) > delimited.FAST_FROM_BYTES
    assert delimited.read_delimited(Source("t", data), has_header=None, max_rows=10**6).columns["a"].distinct[0] == [
        "red"
    ]


@pytest.mark.parametrize("rows", [10, 60_000])
def test_rows_between_two_stray_quotation_marks_are_not_lost(rows):
    def read(*odd):
        lines = ["id,text,kind", "e,plain,a", *odd, *(f"e{i},plain,b" for i in range(rows))]
        return delimited.read_delimited(Source("t", "\n".join(lines).encode()), has_header=None, max_rows=10**6)

    with pytest.raises(InputError, match=r"line 3, has a quotation mark .* the next 2 rows"):
        read('x,"Stop there,a', "y,do not move,b", 'z,or else",a')
    assert len(read('x,"Dear Sam,', "thank you", 'and goodbye",a').row_numbers) == rows + 2
    assert len(read('x,a 5" disk,a', "y,a cup,b", 'z,a 3" nail,a').row_numbers) == rows + 4
