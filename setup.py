"""Maps the source folders to packages. Everything else is in pyproject.toml."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages("plugins"), *find_packages("integration"), "sotkit.tracker_defs", "sotkit.weights"],
    package_dir={
        "sotkit": "plugins/sotkit",
        "sotkit_harness": "integration/sotkit_harness",
        "sotkit.tracker_defs": "tracker_defs",
        "sotkit.weights": "weights",
    },
    package_data={
        "sotkit": ["py.typed"],
        "sotkit.data.layouts": ["attributes/*.csv"],
        "sotkit_harness": ["py.typed"],
        "sotkit_harness.reports": ["templates/*.html"],
        "sotkit.tracker_defs": ["*.yaml"],
        "sotkit.weights": ["*.safetensors", "manifest.json"],
    },
)
