"""Load a checkpoint into a network, whole or not at all."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from ..errors import ViewSplatError
from ..files.torch_files import read_torch_file
from ..presets import CHECKPOINT_GIGABYTES, Method
from .mast3r import Mast3r
from .network import Network, Size
from .vggt import Vggt

# Aliases, constants, and parts that inference never runs
_UNUSED = r"mask_token|\.layer_rn\.|depth_head|refinenet4\.resConfUnit1|pose_head2?\.(m.._(inv_)?scale|h_beta)"
# From the authors' names to ours, in order. Their two kinds of dense head become one.
_RENAMES = (
    (r"^backbone\.(model\.(aggregator\.)?)?", ""),
    (r"patch_embed\.proj", "patch_embed"),
    (r"\.gamma$|\.dpt(?=\.)|\.scratch(?=\.)", ""),
    (r"^(downstream_head1|point_head)\.", "point_heads.0."),
    (r"^downstream_head2", "point_heads.1"),
    (r"^gaussian_param_head\.", "gaussian_heads.0."),
    (r"^gaussian_param_head2", "gaussian_heads.1"),
    (r"^view_dependent_head\.", "view_heads.0."),
    (r"^view_dependent_head2", "view_heads.1"),
    (r"act_postprocess\.(\d)\.0", r"projects.\1"),
    (r"act_postprocess\.(\d)\.1", r"resize_layers.\1"),
    (r"layer(\d)_rn", r"laterals.\1"),
    (r"refinenet", "fusions."),
    (r"(?<=point_heads\.\d\.)head\.0|output_conv1", "neck"),
    (r"\.(head\.[02]|output_conv2\.0)", ".first"),
    (r"(?<=view_heads\.\d)\.(head\.3|output_conv2\.2)", ".second"),
    (r"\.(head|output_conv2)\.\d", ".last"),
)


def build(method: Method, size: Size) -> Network:
    return Vggt(size) if method == "spfv2l" else Mast3r(size, masked=method == "spfv2")


def our_names(saved: Mapping[str, Any]) -> dict[str, Any]:
    renamed = {}
    for name, value in saved.items():
        if name.startswith("encoder.") and not re.search(_UNUSED, name := name.removeprefix("encoder.")):
            for pattern, replacement in _RENAMES:
                name = re.sub(pattern, replacement, name)
            renamed[name] = value
    return renamed


def _mismatch(network: Network, tensors: Mapping[str, Any], without: str) -> str:
    wanted = {name: tensor.shape for name, tensor in network.state_dict().items()}
    for name in sorted(name for name in wanted.keys() | tensors.keys() if not (without and name.startswith(without))):
        if name not in wanted or not isinstance(tensors.get(name), Tensor):
            return f"it {'lacks' if name in wanted else 'has an unknown tensor,'} {name}"
        if tensors[name].shape != wanted[name]:
            return f"its {name} is {tuple(tensors[name].shape)}, not {tuple(wanted[name])}"
    return ""


def load_network(method: Method, path: Path, head: Path | None = None, new_view_heads: bool = False) -> Network:
    """`head` is a file from `viewsplat train`, whose tensors take the place of the checkpoint's."""
    saved, without = read_torch_file(path), "view_heads." * bool(new_view_heads or head)
    try:
        tensors, size = our_names(saved.get("state_dict", saved)), Size(**saved.get("size", {}))
        with torch.device("meta"):
            network = build(method, size)
    except (AttributeError, TypeError, RuntimeError) as error:
        raise ViewSplatError(f"Cannot use {path}: it is not a ViewSplat checkpoint.") from error
    if fault := _mismatch(network, tensors, without):
        with torch.device("meta"):
            fitting = [other for other in CHECKPOINT_GIGABYTES if not _mismatch(build(other, size), tensors, without)]
        raise ViewSplatError(f"Cannot use {path} for {method}: {f'it is for {fitting[0]}' if fitting else fault}.")
    if without:
        tensors = {name: tensor for name, tensor in tensors.items() if not name.startswith(without)}
    if new_view_heads:
        tensors |= network.new_view_heads().state_dict(prefix=without)
    if head:
        try:
            tensors |= load_file(head)
        except (OSError, SafetensorError) as error:
            raise ViewSplatError(f"Cannot use {head}: it is not a view head from `viewsplat train`.") from error
        if fault := _mismatch(network, tensors, ""):
            raise ViewSplatError(f"Cannot use {head} as a head for {method}: {fault}.")
    network.load_state_dict({name: tensor.float() for name, tensor in tensors.items()}, assign=True)
    return network.requires_grad_(False)
