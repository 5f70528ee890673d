"""The sparse format of SVMlight and LIBSVM."""

import io

from tailwise.files import limits
from tailwise.files.sparse import columns_of
from tailwise.files.table import Table
from tailwise.runtime.errors import InputError

TARGET = "target"


def read_svmlight(data: bytes) -> Table:
    """A column is named by its index in the file, and the label is the column `target`."""
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(io.BytesIO(data), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"The file cannot be read as SVMlight ({error}). Write each line as a number and then index:value "
            "pairs, with rising indices."
        ) from None
    limits.check_sparse(X.shape[0], X.shape[1], X.nnz)
    names = [TARGET, *map(str, range(X.shape[1]))]
    return Table(names, [y, *columns_of(X)], decimal=".", omits_zeros=True)
