"""Run a stage, and print the project's modules, files and params that it used."""

import inspect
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
        files.add(os.path.relpath(arguments[0]))


def main():
    from roadsigns.core.params import ParamsFile

    def get(self, key, schema, original=ParamsFile.get):
        if all(frame.function != "as_planned" for frame in inspect.stack(0)):
            params.add(key)
        return original(self, key, schema)

    ParamsFile.get = get
    sys.addaudithook(note_open)
    sys.argv = sys.argv[1:]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    modules = [name for name in sys.modules if name.startswith("roadsigns.")]
    data = [file for file in files if file.startswith(("data/", "metrics/", "plots/"))]
    print(json.dumps({"modules": modules, "files": data, "params": list(params)}))


main()
