import ast

from tests.conftest import ROOT

# A part of the library may import only those on earlier lines.
LAYERS = [
    "core",
    "sources splitting augment reduce features runtime calibration drawing commands",
    "training predict evaluation project local_data",
    "models shipping report review audit",
    "plan cli",
    "__init__ __main__",
]


def test_imports_flow_one_way():
    level = {name: at for at, names in enumerate(LAYERS) for name in names.split()}
    for path in (ROOT / "roadsigns").rglob("*.py"):
        own = path.relative_to(ROOT).with_suffix("").parts[1]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                for package, part, *_ in (f"{node.module}.{alias.name}".split(".") for alias in node.names):
                    assert package not in ("stages", "tests", "benchmarks"), path
                    assert package != "roadsigns" or part == own or level[part] < level[own], (path, part)


def test_every_param_is_documented():
    from tests.conftest import DEFAULTS

    manual = (ROOT / "docs/parameters.md").read_text()
    for section, values in DEFAULTS.values.items():
        for key in values if isinstance(values, dict) else [section]:
            assert f"`{key}" in manual, (section, key)
