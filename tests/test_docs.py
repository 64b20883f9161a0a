import re

from workflows import ROOT

import eigenalign


def test_the_librarys_page_runs_and_names_all_that_is_public(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/library.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert [name for name in eigenalign.__all__ if f"`{name}" not in page] == []
