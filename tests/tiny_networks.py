"""Checkpoints of a few megabytes. Their Gaussians are a cloud in front of the cameras."""

import torch

from viewsplat.networks.checkpoints import build
from viewsplat.networks.network import Size

TINY = Size(width=64, depth=4, decoder_width=64, decoder_depth=4, features=32, patches=4)


@torch.no_grad()
def write_tiny(method, path, **others):
    torch.manual_seed(0)
    network = build(method, TINY)
    for points, gaussians, view in zip(network.point_heads, network.gaussian_heads, network.view_heads, strict=True):
        points.last.weight *= 6
        points.last.bias[:3] = torch.tensor([0, 0, 1.6])
        gaussians.last.bias[1:4] += 90
        view.last.reset_parameters()
    if method == "spfv2l":
        last = network.camera_head.pose_branch.fc2
        last.weight *= 0.02
        last.bias[:] = torch.eye(9)[6]
    else:
        for shift, head in enumerate((network.pose_head, network.pose_head2)):
            head.fc_rot.weight *= 0.1
            head.fc_rot.bias[:], head.fc_t.bias[0] = torch.tensor([1, 0, 0, 0, 1, 0]), 0.5 * shift
    tensors = network.state_dict(prefix="encoder.")
    torch.save({"state_dict": tensors | {"losses.lpips.weight": torch.ones(1)}, "size": TINY._asdict(), **others}, path)
    return path
