"""An ament_python package, which pip installs too."""

from pathlib import Path

from setuptools import find_packages, setup

NAME = "loop_closure_ensemble"
NODES = {"camera_node": "camera", "detector_node": "detector", "pose_node": "pose", "player": "player"}


def files(folder: str) -> list[str]:
    return sorted(path.as_posix() for path in Path(folder).glob("*.*") if path.is_file())


setup(
    name=NAME,
    version="0.1.0",
    description="Live visual loop-closure detection by an ensemble of Bayes filters, with FastSLAM pose correction",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        f"{NAME}.words": ["*.npz"],
        f"{NAME}.evaluation": ["*.html"],
        f"{NAME}.nodes": ["*.xml"],
        NAME: ["py.typed"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", files("launch")),
        (f"share/{NAME}/config", files("config")),
    ],
    install_requires=[
        "gtsam>=4.3; python_version >= '3.11'",
        "gtsam>=4.3a1; python_version < '3.11'",  # 4.2 crashes under NumPy 2, and has no Arm wheel
        "jinja2>=3.0",
        "numba>=0.60",
        "numpy>=1.26",
        "opencv-contrib-python-headless>=4.6",
        "pillow>=10.0",
        "pydantic>=2.6",
        "pyyaml>=5.4",
        "rich>=13.0",
        "rosbags>=0.11",
        "scikit-learn>=1.4",
        "scipy>=1.11",
        "sqlite-utils>=3.36",
        "typer>=0.16",
    ],
    extras_require={
        "learned": ["torch>=2.2", "transformers>=4.40"],
        "test": ["hypothesis", "mypy", "pytest", "ruff", "types-PyYAML"],
    },
    entry_points={
        "console_scripts": [
            f"loop-closure = {NAME}.cli:main",
            *(f"{program} = {NAME}.nodes.programs:{function}" for program, function in NODES.items()),
        ]
    },
    zip_safe=False,
)
