import pytest

from structurer.errors import StructurerError
from structurer.readers.inputs import read_documents


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    """Read a file or folder, after writing the file if its content is given."""

    def read(name, content=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_documents([name], note=notes.append, **options))

    return read


@pytest.fixture
def texts(read):
    return lambda *file, **options: [document.text for document in read(*file, **options)]


@pytest.fixture
def refusal(read):
    def refusal(*file, **options):
        with pytest.raises(StructurerError) as caught:
            read(*file, **options)
        return str(caught.value)

    return refusal
