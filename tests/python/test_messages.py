"""What goes wrong in Python is named in words."""

from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from toy_envs import Failing, Sampler, command, train

import qrush


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, r"step must return \(observation.*not a value of type NoneType"),
        ((0, 1, False, {}), "step must return .* not 4 values"),
        ((0, None, False, False, {}), "numbers as the reward, but got None"),
        ((0, "1", False, False, {}), "numbers as the reward, but got '1'"),
        ((0, 10**400, False, False, {}), "numbers as the reward"),
        ((0, 1j, False, False, {}), "numbers as the reward"),
        ((0, 1, {"player": True}, False, {}), "numbers as the flag terminated"),
        (({}, 1, False, False, {}), "numbers as the observation"),
        (([[0], [0, 1]], 1, False, False, {}), "numbers as the observation"),
        ((0, 1, False, False, {"action_mask": [1, None, 1]}), "numbers as the action mask"),
    ],
)
def test_a_wrong_result_of_step_is_named(result, message):
    with pytest.raises(qrush.UsageError, match=message):
        train(Failing(3, lambda: result))


def test_an_environment_that_lacks_a_part_is_named():
    class Forgetful(Sampler):
        def reset(self, **arguments):
            super().reset(**arguments)

    for env, message in [
        (Forgetful(), "reset must return"),
        (gym.Env(), "action_space must be a gymnasium.Space"),
        (Sampler(observation_space=3), "observation_space must be a gymnasium.Space"),
        (Sampler(action_space=gym.spaces.Discrete(2, start=2**40)), "32 bits"),
        (gym.vector.VectorEnv(), "num_envs"),
    ]:
        with pytest.raises(qrush.UsageError, match=message):
            train(env)


def test_an_argument_of_the_wrong_type_is_named():
    run = train("rover")
    calls = {
        partial(qrush.evaluate, run): ["episodes", "seed", "epsilon", "max_episode_steps"],
        partial(qrush.play, run): ["video", "speed", "episodes", "from_step", "patience"],
        partial(qrush.load, run): ["threads"],
        partial(qrush.report, run): ["out", "window"],
        partial(qrush.train, "rover"): ["out", "config", "on_episode", "on_progress"],
        qrush.resume: ["directory"],
        run.policy.export_onnx: ["file"],
    }
    for call, names in calls.items():
        for name in names:
            with pytest.raises(qrush.UsageError, match=rf"^{name} must be .*, not \[1\]"):
                call(**{name: [1]})
    for call, message in [
        (lambda: qrush.evaluate(None), "the model must be a path"),
        (lambda: qrush.evaluate(run, episodes=2**40), "episodes is out of range"),
        (lambda: qrush.evaluate(run, episodes=2.5), "episodes must be a whole number"),
        (lambda: run.policy.q_values(None), "numbers as the observation"),
        (lambda: train("Taxi-v4", env_kwargs={"map": np.eye(2)}), "cannot be a setting"),
        (lambda: train("FrozenLake-v1", env_kwargs={"map_name": "9x9"}), "cannot make.*9x9"),
    ]:
        with pytest.raises(qrush.UsageError, match=message):
            call()
    assert len(qrush.evaluate(run, episodes=1e1, seed=np.int64(1)).scores) == 10


@pytest.mark.parametrize(
    ("method", "body", "message"),
    [
        ("step", "assert False", "AssertionError (raised at "),
        ("reset", "raise KeyError('map')", "KeyError: 'map' (raised at "),
        ("close", "raise OSError('gone')", "cannot close the environment: OSError: gone"),
    ],
)
def test_the_command_tells_of_an_environments_exception_in_a_line(method, body, message):
    Path("broken.py").write_text(f"""import gymnasium, toy_envs
class Broken(toy_envs.Counter):
    def {method}(self, *arguments, **keywords): {body}
gymnasium.register("Broken-v0", Broken)
""")
    text = command("train", "broken:Broken-v0", "--steps=9", status=1).stderr
    assert message in text.splitlines()[-1]
    assert "broken.py, line 3" in text
    assert "Traceback" not in text
