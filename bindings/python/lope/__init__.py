"""Lope's compiler environments for Gymnasium. Importing this registers each as "lope/ID"."""

import gymnasium

from lope import _lua, _sharing, datasets
from lope._benchmarks import Source
from lope._core import LopeError
from lope.env import Env, State
from lope.parameters import Parameter, Parameters
from lope.tuning import tune
from lope.vector import VectorEnv

__all__ = ["Env", "LopeError", "Parameter", "Parameters", "Source", "State", "VectorEnv", "datasets", "tune"]

_sharing.register()
for _id, _options in _lua.IDS.items():
    if f"{_id}-v0" not in _lua.IDS:  # Gymnasium does not let "llvm" stand beside "llvm-v0".
        gymnasium.register(
            f"lope/{_id}", entry_point="lope.env:Env", vector_entry_point="lope.vector:VectorEnv", kwargs=_options
        )
