"""Lope's compiler environments for Gymnasium. Importing this registers each as "lope/ID"."""

import gymnasium

from lope import _catalogue
from lope._core import LopeError
from lope.env import Env, Source, State
from lope.vector import VectorEnv

__all__ = ["Env", "LopeError", "Source", "State", "VectorEnv"]

for _id, _options in _catalogue.ids().items():
    gymnasium.register(
        f"lope/{_id}", entry_point="lope.env:Env", vector_entry_point="lope.vector:VectorEnv", kwargs=_options
    )
