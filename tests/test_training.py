import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from conftest import EXAMPLES
from PIL import Image
from safetensors.torch import load_file

from viewsplat import create_renderer
from viewsplat.stereo.head import ViewHead
from viewsplat.training import trainer
from viewsplat.training.episodes import load_episode
from viewsplat.training.loss import add_gradient, crop, draw
from viewsplat.training.recipe import Recipe

pytestmark = pytest.mark.slow
RECIPE = Recipe(steps=40, batch=1)
renderer = create_renderer("cpu")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    (folder / "sets" / "one").mkdir(parents=True)
    for path in sorted((EXAMPLES / "photos").iterdir())[:4]:
        Image.open(path).resize((330, 220)).save(folder / "sets" / "one" / path.name, quality=95)
    trainer.train([folder / "sets"], folder / "run", RECIPE, "cpu")
    episode = load_episode(next(folder.glob("run/episodes/*/2.pt")), np.random.default_rng(0))
    return SimpleNamespace(sets=folder / "sets", run=folder / "run", episode=episode)


def mean_loss(head, episode, *perceptual):
    return np.mean(
        [add_gradient(renderer, head, episode, np.random.default_rng(i), *perceptual or (None, 0)) for i in range(8)]
    )


def test_an_untrained_head_gives_exactly_the_static_picture(trained):
    camera, _, layer = crop(trained.episode, np.random.default_rng(0))
    raw, codes = ViewHead()(layer)
    assert torch.equal(raw, layer.raw)
    assert torch.equal(draw(renderer, camera, raw, codes), draw(renderer, camera, raw, codes * 0))


def test_training_lowers_the_loss_on_held_out_photos(trained):
    head = ViewHead.load(trained.run / "head.safetensors")
    assert mean_loss(head, trained.episode) < 0.9 * mean_loss(ViewHead(), trained.episode)


def test_the_perceptual_term_joins_the_loss_and_the_gradient(trained):
    plain, perceptual = ViewHead.load(), ViewHead.load()
    difference = mean_loss(perceptual, trained.episode, lambda a, b: (a - b).square(), 0.25)
    assert difference == pytest.approx(2 * mean_loss(plain, trained.episode), rel=1e-4)
    assert perceptual.write_own.weight.grad.norm() / plain.write_own.weight.grad.norm() == pytest.approx(
        2**0.5, rel=0.02
    )


def test_a_stopped_run_resumes_to_the_same_weights(trained, tmp_path, monkeypatch):
    def stop_midway(stage, done):
        if stage == "Training" and done > 0.6:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "SAVE_EVERY", 10)
    shutil.copytree(trained.run / "episodes", tmp_path / "episodes")
    with pytest.raises(KeyboardInterrupt):
        trainer.train([trained.sets], tmp_path, RECIPE, "cpu", stop_midway)
    stages = []
    trainer.train([trained.sets], tmp_path, RECIPE, "cpu", lambda stage, done: stages.append(stage))
    assert stages.count("Training") == 21
    torch.testing.assert_close(load_file(tmp_path / "head.safetensors"), load_file(trained.run / "head.safetensors"))


def test_two_processes_train_together_under_torchrun(trained, tmp_path):
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    options = ["-o", tmp_path, "--steps=40", "--batch=1", "--device=cpu"]
    subprocess.run([*launcher, "-m", "viewsplat", "train", trained.sets, *options], check=True, timeout=600)
    together, alone = (ViewHead.load(run / "head.safetensors") for run in (tmp_path, trained.run))
    assert (together.write_pair.weight - alone.write_pair.weight).abs().max() > 0.01  # The second process counted.
    assert mean_loss(together, trained.episode) < 0.9 * mean_loss(ViewHead(), trained.episode)
