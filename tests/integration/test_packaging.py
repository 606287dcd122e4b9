import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import cv2

ROOT = Path(__file__).parents[2]


def test_the_demo_runs_from_the_wheel_alone(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "runs", "*.egg-info")
    )
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    package = ROOT / "plugins"
    tables = [path.relative_to(package) for path in package.glob("sotkit/data/layouts/attributes/*")]
    assert len(tables) == 3
    assert all((site / table).exists() for table in tables)

    demo = "import sotkit.weights as w, sotkit_harness.cli as c; print(w.__file__, c.__file__); c.main(['demo'])"
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run(
        [sys.executable, "-c", demo], cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines()[0].count(str(site)) == 2
    scores = json.loads((tmp_path / "sotkit-demo" / "scores.json").read_text())["trackers"]
    assert len(scores) == 4
    assert all(entry["auc"] > 0.6 for entry in scores.values())
    assert cv2.VideoCapture(str(tmp_path / "sotkit-demo" / "demo.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 150
