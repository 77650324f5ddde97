"""The built wheel is whole, and works away from the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_wheel_works_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert (site / "cortex_git/py.typed").exists()
    assert list(site.glob("*.dist-info/licenses/LICENSE"))
    assert "cortex = cortex_git.cli:main" in next(site.glob("*.dist-info/entry_points.txt")).read_text()

    def python(*words):
        env = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *words], cwd=tmp_path, env=env, encoding="utf-8")

    assert python("-c", "import cortex_git; print(cortex_git.__file__)").startswith(str(site))
    python("-m", "cortex_git", "init", "notes")
    python("-m", "cortex_git", "-C", "notes", "add", "Auth", "-c", "We use cookies.")
    hits = json.loads(python("-m", "cortex_git", "-C", "notes", "query", "cookie", "--json"))
    assert [hit["title"] for hit in hits] == ["Auth"]
