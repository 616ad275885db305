"""OpenTuner's side of the benchmark: its default search, on the space that Lope describes.

Reads one JSON request. With `trials` it tunes size, and prints the size of each trial and its own CPU
seconds for each. With `seconds` it tunes run time, and leaves the program `winner`.
"""

import argparse
import json
import logging
import os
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


def builds(values: dict[str, object], *more: str) -> bool:
    flags = [word for option in request["options"] for word in words(option, values[option["name"]])]
    return subprocess.run([*request["command"], *flags, *more], capture_output=True).returncode == 0


def size_with(values: dict[str, object]) -> int | None:
    if not builds(values, "-o", "trial.o"):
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


class Size(Gcc):
    def run(self, desired: Any, _input: object, _limit: object) -> Any:
        size = size_with(desired.configuration.data)
        sizes.append(size or False)
        return opentuner.Result(time=size) if size else opentuner.Result(state="ERROR", time=float("inf"))

    def extra_convergence_criteria(self, _results: object) -> bool:
        return len(sizes) >= int(request["trials"])


class Runtime(Gcc):
    """Builds on every core. A program that prints something else than the first one has failed."""

    expected: bytes | None = None

    def compile(self, values: dict[str, object], number: int) -> bool:
        return builds(values, "-o", f"trial{number}")

    def run_precompiled(self, _desired: object, _input: object, _limit: object, is_built: bool, number: int) -> Any:
        if is_built:
            ran = self.call_program([f"./trial{number}", *request["arguments"]], limit=5)
            self.expected = self.expected or ran["stdout"]
            if ran["returncode"] == 0 and ran["stdout"] == self.expected:
                return opentuner.Result(time=ran["time"])
        return opentuner.Result(state="ERROR", time=float("inf"))

    def save_final_config(self, configuration: Any) -> None:
        builds(configuration.data, "-o", "winner")


random.seed(request["seed"])
numpy.random.seed(request["seed"])
logging.disable(logging.CRITICAL)
parser = argparse.ArgumentParser(parents=opentuner.argparsers())
if "seconds" in request:
    budget = [f"--stop-after={request['seconds']}", "--parallel-compile", f"--parallelism={2 * (os.cpu_count() or 1)}"]
    arguments = parser.parse_args(["--no-dups", "--quiet", *budget])
    TuningRunMain(Runtime(arguments), arguments).main()
    sys.exit()
arguments = parser.parse_args(["--no-dups", "--quiet"])
started = time.process_time()
TuningRunMain(Size(arguments), arguments).main()
print(json.dumps({"sizes": sizes[: request["trials"]], "own": (time.process_time() - started) / len(sizes)}))
