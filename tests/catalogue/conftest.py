import pytest


@pytest.fixture
def table_file(tmp_path):
    """Writes lines, or bytes, to a file and gives its path as text."""

    def write(content, name="products.csv"):
        lines = isinstance(content, list)
        (tmp_path / name).write_bytes("\n".join(content).encode() if lines else content)
        return str(tmp_path / name)

    return write
