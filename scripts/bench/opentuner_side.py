"""OpenTuner's side of the benchmark: its default search, on the space that Lope describes.

Reads one JSON request. Prints the size of each trial, and its own CPU seconds for each.
"""

import argparse
import json
import logging
import random
import subprocess
import sys
import time
from typing import Any

import numpy
import opentuner
from opentuner.search import manipulator
from opentuner.tuningrunmain import TuningRunMain

request = json.load(sys.stdin)
sizes: list[int] = []


def words(option: dict[str, Any], value: object) -> list[str]:
    if value == option["default"]:
        return []
    if not option["form"]:
        return [option["name"] if value == "on" else "-fno-" + option["name"][2:]]
    return [word.replace("%s", str(value)) for word in option["form"]]


def size_with(flags: list[str]) -> int | None:
    if subprocess.run(request["command"] + flags + ["-o", "trial.o"], capture_output=True).returncode:
        return None
    text, data = subprocess.check_output(["size", "trial.o"]).splitlines()[1].split()[:2]
    return int(text) + int(data)


class Gcc(opentuner.MeasurementInterface):  # type: ignore[misc]
    def manipulator(self) -> Any:
        space = manipulator.ConfigurationManipulator()
        for option in request["options"]:
            if option["kind"] == "enum":
                space.add_parameter(manipulator.EnumParameter(option["name"], option["values"]))
            else:
                kind = manipulator.IntegerParameter if option["kind"] == "integer" else manipulator.LogIntegerParameter
                space.add_parameter(kind(option["name"], option["min"], option["max"]))
        return space

    def seed_configurations(self) -> list[dict[str, object]]:
        return [{option["name"]: option["default"] for option in request["options"]}]

    def run(self, desired: Any, _input: object, _limit: object) -> Any:
        values = desired.configuration.data
        size = size_with([word for option in request["options"] for word in words(option, values[option["name"]])])
        sizes.append(size or False)
        return opentuner.Result(time=size) if size else opentuner.Result(state="ERROR", time=float("inf"))

    def extra_convergence_criteria(self, _results: object) -> bool:
        return len(sizes) >= int(request["trials"])


random.seed(request["seed"])
numpy.random.seed(request["seed"])
logging.disable(logging.CRITICAL)
arguments = argparse.ArgumentParser(parents=opentuner.argparsers()).parse_args(["--no-dups", "--quiet"])
started = time.process_time()
TuningRunMain(Gcc(arguments), arguments).main()
print(json.dumps({"sizes": sizes[: request["trials"]], "own": (time.process_time() - started) / len(sizes)}))
