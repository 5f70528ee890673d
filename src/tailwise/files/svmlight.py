"""The sparse format of SVMlight and LIBSVM."""

import io

from tailwise.files import limits
from tailwise.files.sparse import columns_of
from tailwise.files.table import Table
from tailwise.runtime.errors import InputError

TARGET = "target"


def read_svmlight(data: bytes) -> Table:
    """A column is named by its index in the file, and the label and any query are the columns `target` and `qid`."""
    from sklearn.datasets import load_svmlight_file

    try:
        X, y, queries = load_svmlight_file(io.BytesIO(data), zero_based=True, query_id=True)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"The file cannot be read as SVMlight ({error}). Write each line as a number and then index:value "
            "pairs, with rising indices."
        ) from None
    limits.check_sparse(X.shape[0], X.shape[1], X.nnz)
    if 0 < len(queries) < len(y):
        raise InputError(f"{len(queries):,} of the file's {len(y):,} lines have a qid. Give one to all, or to none.")
    names, first = list(map(str, range(X.shape[1]))), {TARGET: y} | ({"qid": queries} if len(queries) else {})
    return Table([*first, *names], [*first.values(), *columns_of(X)], decimal=".", sparse={*names}, omits_zeros=True)
