"""Every kind of observation and action, against Gymnasium's own flattening and batching."""

import shutil

import gymnasium as gym
import numpy as np
import pytest
from conftest import ROOT
from gymnasium import spaces
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from gymnasium.vector.utils import concatenate, create_empty_array
from toy_envs import Catch, Sampler, train, weights_of

import qrush

VECTOR_SPACES = [
    *(Box(0, 9, (3,), t) for t in (np.float16, np.float64, np.uint8, np.int8, np.int32, np.uint64)),
    Box(0, 1, (4,), np.bool_),
    Box(-1, 1, ()),
    Box(-1, 1, (1,)),
    Box(-1, 1, (2, 3, 4, 2, 2)),
    Discrete(4, start=-2),
    MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [-1, 5]]),
    MultiBinary([2, 3]),
    Tuple([Discrete(3), Discrete(2), Discrete(4)]),
    Dict(z=Box(-1, 1, (2,)), a=Tuple([Discrete(3), Dict(bits=MultiBinary(2))])),
]


def samples(space, count=5):
    space.seed(0)
    rows = [space.sample() for _ in range(count)]
    return rows, concatenate(space, rows, create_empty_array(space, count))


@pytest.mark.parametrize("space", VECTOR_SPACES, ids=str)
def test_a_loaded_policy_takes_raw_observations_alone_and_in_batches(space):
    policy = qrush.load(train(Sampler(space)).directory)
    rows, batch = samples(space)
    flat = np.array([spaces.flatten(space, row) for row in rows], np.float32)
    q = np.array([policy.q_values(row) for row in rows])
    assert q.shape == (5, 3)
    for observations in (rows, batch):
        np.testing.assert_array_equal(policy.encode(observations), flat)
        np.testing.assert_array_equal(policy.q_values(observations), q)
        np.testing.assert_array_equal(policy.act(observations), q.argmax(1))
    assert [type(policy.act(row)) for row in rows] == [int] * 5


@pytest.mark.parametrize("space", VECTOR_SPACES[-5:], ids=str)
def test_a_vector_env_of_any_space_trains(space):
    make = [lambda space=space: Sampler(space)] * 3
    assert train(gym.vector.SyncVectorEnv(make, autoreset_mode="SameStep")).episodes == 39


def planes(grid, codes, others=False):
    """Of a grid with its channels first."""
    hot = [255 * (grid == code) for code in codes]
    if others:
        hot.append(grid * (grid > codes[-1]))
    return np.stack(hot, 1).reshape(-1, *grid.shape[1:])


@pytest.mark.parametrize(
    ("space", "as_input"),
    [
        (Box(0, 255, (19, 23), np.uint8), lambda x: x[None]),
        (Box(0, 100, (9, 13), np.uint8), lambda x: x[None]),
        (Box(0, 255, (2, 3), np.uint8), lambda x: planes(x[None], range(1, 16), others=True)),
        (Box(0, 3, (20, 20, 2), np.uint8), lambda x: planes(x.transpose(2, 0, 1), [1, 2, 3])),
        (Box(-1, 1, (6, 7), np.int64), lambda x: planes(x[None], [-1, 1])),
        (MultiBinary([5, 6, 2]), lambda x: planes(x.transpose(2, 0, 1), [1])),
        (Box(0, 1, (10, 10, 10), np.bool_), lambda x: 255 * x.transpose(2, 0, 1)),
        (Box(0, 255, (50, 61, 1), np.uint8), lambda x: x.transpose(2, 0, 1)),
        (Box(0, 255, (210, 160, 3), np.uint8), lambda x: x.transpose(2, 0, 1)),
        (Box(0, 255, (4, 17, 19), np.uint8), lambda x: x),
        (Box(0, 255, (2, 8, 9, 3), np.uint8), lambda x: x.transpose(0, 3, 1, 2).reshape(6, 8, 9)),
        (Box(0, 1, (10, 10, 7), np.bool_), lambda x: 255 * x.transpose(2, 0, 1)),
        (Box(0, 1, (3, 16, 20)), lambda x: np.floor(x.astype(float) * 255 + 0.5)),
        (
            Box(-1, 1, (16, 20, 1)),
            lambda x: np.floor((x.astype(float) + 1) * 127.5 + 0.5).transpose(2, 0, 1),
        ),
        (Dict(eye=Box(0, 255, (18, 19, 3), np.uint8)), lambda x: x["eye"].transpose(2, 0, 1)),
    ],
    ids=lambda value: "" if callable(value) else str(value),
)
def test_images_become_bytes_with_channels_first(space, as_input):
    policy = train(Sampler(space), steps=30).policy
    rows, batch = samples(space, 2)
    assert policy.encode(rows[0]).dtype == np.uint8
    np.testing.assert_array_equal(policy.encode(batch), [as_input(row) for row in rows])
    np.testing.assert_array_equal(policy.q_values(batch)[1], policy.q_values(rows[1]))


@pytest.mark.parametrize(
    ("low", "high", "pixel"),
    [(0, 1, 1.5), (0, 1, -0.25), (-1, 1, 200), (0, 255, 256), (0, 1, np.nan)],
)
def test_a_pixel_that_no_byte_can_hold_is_refused(low, high, pixel):
    env = Sampler(Box(low, high, (16, 16)))
    policy = train(env, steps=5).policy
    assert policy.encode(np.full((2, 16, 16), [[[low]], [[high]]]))[:, 0, 0, 0].tolist() == [0, 255]
    message = f"a pixel is {pixel}, but must be from {low} to {high}"
    with pytest.raises(qrush.UsageError, match=message):
        policy.act(np.full((16, 16), pixel))
    with pytest.raises(qrush.UsageError, match=message):
        train(gym.wrappers.TransformObservation(env, lambda x: x * 0 + pixel, None))


def test_a_run_that_the_first_release_made_of_a_signed_image_goes_on_as_a_vector():
    shutil.copytree(ROOT / "tests/fixtures/v1/signed-image", "run")
    env = Sampler(Box(-1, 1, (16, 16)))
    picture = np.linspace(-1, 1, 256).reshape(16, 16)
    np.testing.assert_allclose(
        qrush.load("run").q_values(picture), [0.124536, 0.205256, 0.046241], rtol=1e-4
    )
    assert qrush.evaluate("run", env).lengths.tolist() == [5] * 10
    assert qrush.resume("run", env, steps=20, progress=False).policy.encode(picture).shape == (256,)
    repeated = qrush.train(
        env, config=ROOT / "tests/fixtures/v1/signed-image/config.toml", progress=False
    )
    assert repeated.policy.encode(picture).shape == (256,)


def test_a_code_outside_its_space_is_refused():
    policy = train(Sampler(Box(-1, 1, (6, 7), np.int8)), steps=5).policy
    for cell in (2, -2, 0.5):
        with pytest.raises(qrush.UsageError, match=f"a cell is {cell}, .* from -1 to 1"):
            policy.act(np.full((6, 7), cell))


def test_text_is_left_out_with_a_word():
    space = Dict(task=spaces.Text(9), cell=Discrete(2))
    with pytest.warns(UserWarning, match=r"observation\['task'\] is text"):
        policy = train(Sampler(space)).policy
    assert policy.encode({"task": "go", "cell": 1}).tolist() == [0, 1]


def test_a_tiny_image_beside_other_parts_is_scaled_and_flattened():
    space = Tuple([Box(0, 255, (2, 2), np.uint8), Discrete(2)])
    encoded = train(Sampler(space)).policy.encode(([[0, 51], [255, 0]], 1))
    np.testing.assert_allclose(encoded, [0, 0.2, 1, 0, 0, 1])


def test_the_same_pixels_with_channels_first_and_last_give_the_same_weights():
    first, last = train(Catch(channels_last=False)), train(Catch(channels_last=True))
    assert first.updates > 0
    assert "conv1.weight" in weights_of(first)
    assert weights_of(first) == weights_of(last)


@pytest.mark.parametrize("shape", [(3, 3, 3), (3, 32, 3), (8, 8, 8), (5, 20, 30)])
def test_an_ambiguous_image_asks_where_its_channels_are(shape, tmp_path):
    env = Sampler(Box(0, 255, shape, np.uint8))
    with pytest.raises(qrush.UsageError, match="first or last; set image_layout"):
        train(env)
    assert not list(tmp_path.iterdir())
    picture = env.observation_space.sample()
    for layout, expected in [
        ("channels-first", picture),
        ("channels_last", picture.transpose(2, 0, 1)),
        ("flat", picture.ravel()),
    ]:
        policy = train(env, image_layout=layout, grid_codes=False, steps=30).policy
        np.testing.assert_array_equal(policy.encode(picture), expected)


@pytest.mark.parametrize("vector", [False, True])
def test_actions_that_start_below_zero_arrive_as_they_are(vector):
    env = Sampler(action_space=Discrete(3, start=-1))
    policy = train(gym.vector.SyncVectorEnv([lambda: env]) if vector else env).policy
    qrush.evaluate(policy, env, epsilon=0.5)
    assert set(env.received) == {-1, 0, 1}
    assert policy.actions.tolist() == [-1, 0, 1]
    assert policy.act(2) == policy.q_values(2).argmax() - 1
    assert policy.act([0, 0], [[1, 0, 0], [0, 0, 1]]).tolist() == [-1, 1]


@pytest.mark.parametrize("space", [MultiDiscrete([2, 2], start=[-1, 5]), MultiBinary(2)], ids=str)
def test_compound_actions_are_all_tried_and_belong_to_their_space(space):
    env = Sampler(action_space=space)
    policy = train(env).policy
    assert len({tuple(action) for action in env.received}) == 4
    assert all(action in space for action in [*env.received, policy.act(0), *policy.act([1, 2])])
    assert policy.act(0).tolist() == policy.actions[policy.q_values(0).argmax()].tolist()


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("Pendulum-v1", "needs discrete actions.*continuous"),
        (Sampler(action_space=MultiBinary(13)), "8192 actions"),
        (Sampler(spaces.Text(4)), "observations of Text.* are not supported"),
        (Sampler(Tuple([])), "is empty"),
    ],
)
def test_spaces_that_cannot_work_are_refused_before_anything_is_written(env, message, tmp_path):
    with pytest.raises(qrush.UsageError, match=message):
        train(env)
    assert not list(tmp_path.iterdir())


def test_observations_and_masks_that_do_not_fit_are_refused():
    policy = train(Sampler(Dict(cell=Discrete(3), speed=Box(-1, 1, (2,))))).policy
    for observation, mask, message in [
        ({"cell": 3, "speed": [0, 0]}, None, "is 3, but its space has 3 values from 0"),
        ({"cell": 0.5, "speed": [0, 0]}, None, "is 0.5"),
        ({"cell": 0, "speed": [0, 0, 0]}, None, r"shape \(3,\), but its space has shape \(2,\)"),
        ({"cell": 0, "speed": [0, np.nan]}, None, "not finite"),
        ({"cell": [0, 1], "speed": [0, 0]}, None, "differ in length"),
        ({"cell": 0}, None, "no item 'speed'"),
        ({"cell": None, "speed": [0, 0]}, None, "got None"),
        (7, None, "no item 'cell'"),
        ({"cell": 0, "speed": [0, 0]}, [0, 0, 0], "allows no action"),
        ({"cell": 0, "speed": [0, 0]}, [1, 1], "has 2 entries"),
    ]:
        with pytest.raises(qrush.UsageError, match=message):
            policy.act(observation, mask)
    assert policy.q_values([]).shape == (0, 3)
    with pytest.raises(qrush.UsageError, match="whole number from 0 to 255"):
        train(Catch(), steps=5).policy.act(np.full((24, 28, 3), 0.5))
