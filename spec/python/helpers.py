"""What the specs of the package share."""

import os
import subprocess

import gymnasium
import lope  # noqa: F401

SORT = "starter-v0/sort"
COUNTER = """return { actions = { "add", "stop", "explode" }, start = function() return 0 end,
  step = function(n, action) assert(action ~= "explode", "exploded") return n + 1, action == "stop" end,
  observations = { distance = function(n) return 10 - n end } }"""


def make(**arguments):
    env = gymnasium.make("lope/llvm-autophase-ic-v0", **{"benchmark": SORT, **arguments}).unwrapped
    env.reset(seed=1)
    return env


def lua(code):
    return subprocess.run([os.environ["LOPE"], "-e", code], check=True, capture_output=True, text=True).stdout
