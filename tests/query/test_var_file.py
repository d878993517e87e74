import json

import pytest

from tests.query.support import require_basex


@pytest.mark.slow
def test_a_files_text_is_bound_whatever_its_size_and_encoding(own_leaflets, tmp_path, run, monkeypatch):
    require_basex()
    monkeypatch.delenv("STRUCTURER_BASEX", raising=False)
    text = "café 0 'a' & <b> 1\n" * 10_000
    (tmp_path / "long.txt").write_text(text, encoding="utf-16", newline="\r\n")
    (tmp_path / "echo.xq").write_text("declare variable $text as xs:string external; $text")
    command = "xquery", own_leaflets.folder.path, tmp_path / "echo.xq", "--var-file"
    assert json.dumps(text, ensure_ascii=False) in run(*command, "text=long.txt", "--json", cwd=tmp_path).stdout
    assert "absent.txt cannot be read" in run(*command, "text=absent.txt", check=False).stderr
    assert "both give 'text'" in run(*command, "text=long.txt", "--var", "text=x", check=False).stderr
