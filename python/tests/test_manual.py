import re
from pathlib import Path


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    text = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples), {"__name__": "manual"})
    assert (tmp_path / "load.model").exists()
