"""Run a stage, and print the project's modules, files and params that it read."""

import json
import os
import runpy
import sys
from pathlib import Path

sys.path[0] = os.getcwd()
files, params = set(), set()


def note_open(event, arguments):
    if (
        event == "open"
        and isinstance(arguments[0], str | Path)
        and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
    ):
        files.add(os.path.abspath(arguments[0]))


def main():
    from roadsigns.core.params import ParamsFile

    get = ParamsFile.get
    ParamsFile.get = lambda self, key, schema: params.add(key) or get(self, key, schema)
    sys.addaudithook(note_open)
    sys.argv = sys.argv[1:]
    runpy.run_module(sys.argv[0], run_name="__main__")
    files.update(module.__file__ for name, module in sys.modules.items() if name.startswith("roadsigns"))
    inside = [Path(file) for file in files if Path(file).is_relative_to(Path.cwd()) and Path(file).is_file()]
    print(
        json.dumps(
            {"files": [str(f) for f in inside if "__pycache__" not in f.parts], "params": list(params)}
        )
    )


main()
