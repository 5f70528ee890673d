import pytest

from tailwise.utils.wording import figure, spoken, told_apart


@pytest.mark.parametrize(
    ("value", "in_a_table", "in_a_sentence"),
    [
        (7_380_123_456, "7,380,123,456", "7.38 billion"),
        (-999_999_999.9, "-1,000,000,000", "-1 billion"),
        (4.114e15, "4.11 quadrillion", "4.11 quadrillion"),
        (12e6, "12,000,000", "12 million"),
        (1e4, "10,000", "10,000"),
        (999.7, "1,000", "1,000"),
        (12.345, "12.3", "12.3"),
        (-0.012, "-0.012", "-0.012"),
        (3e-6, "0.000003", "0.000003"),
        (-0.0, "0", "0"),
        (2.5e-12, "2.5e-12", "2.5e-12"),
    ],
)
def test_numbers_are_written_as_people_do(value, in_a_table, in_a_sentence):
    assert (figure(value), spoken(value)) == (in_a_table, in_a_sentence)


def test_more_digits_keep_the_separators():
    assert (figure(1234.567, 5), spoken(1_234_567, 6)) == ("1,234.6", "1.23457 million")


def test_close_values_get_the_digits_that_tell_them_apart():
    assert told_apart([1_700_100_000, 1_700_400_000]) == ["1.7001 billion", "1.7004 billion"]
    assert told_apart([0.12345, 0.12345, 2]) == ["0.123", "0.123", "2"]
