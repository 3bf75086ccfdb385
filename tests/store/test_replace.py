from pathlib import Path

import pytest

from memtool import files


@pytest.mark.parametrize("on_windows", [True, False])
def test_a_file_that_windows_holds_open_is_replaced_once_it_is_free(home, monkeypatch, on_windows):
    refusal = PermissionError(13, "Access is denied")
    if on_windows:
        refusal.winerror = 5
    elif hasattr(refusal, "winerror"):
        pytest.skip("every error has a Windows code here")
    refusals, replace = [refusal] * 2, Path.replace

    def held(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    (home / "note").write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", held)
    if on_windows:
        files.write(home / "note", b"new")
    else:
        with pytest.raises(PermissionError):
            files.write(home / "note", b"new")
    assert [path.read_bytes() for path in home.iterdir()] == [b"new" if on_windows else b"old"]
