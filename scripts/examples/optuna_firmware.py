"""Tunes the example firmware with Optuna. Run it in an empty folder, with `lope` on the PATH."""

import shlex
from pathlib import Path

import lope
import optuna

makefile = shlex.quote(str(Path(__file__).resolve().parent / "firmware/Makefile"))
env = lope.Env("image", build=f"make -B -s -f {makefile} LAUNCHER='lope cc'", image="firmware.elf")
assert env.parameters
start = env.parameters.portfolio[0]  # Optuna varies the settings of a configuration that tends to do well.
choices = {each.name: each.values for each in env.parameters if each.name in start and each.values}


def size(trial: optuna.Trial) -> float:
    settings = {name: trial.suggest_categorical(name, values) for name, values in choices.items()}
    return env.evaluate([start | settings], "size")[0] or float("inf")


study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
study.enqueue_trial({name: start[name] for name in choices})
study.optimize(size, n_trials=20)
# `evaluate` only measures. Lope's own search audits Optuna's best, prunes it and writes lope-tuning.json.
result = lope.tune(env=env, seeds=[start | study.best_params], evals=3)
print(f"{result['baseline']} bytes as built, {study.best_value:.0f} by Optuna, {result['best']} delivered")
