"""Subcommands that report on a scene or on a set of photos."""

from .terminal import SceneArgument


def info(scene_file: SceneArgument) -> None:
    """Describe a scene."""
    from .. import load

    scene = load(scene_file)
    gaussians, mlps = scene.gaussians, scene.mlps
    print(f"Gaussians: {len(gaussians):,}, with harmonics of degree {gaussians.degree}")
    print(f"View MLPs: 4 -> {mlps.hidden} -> {len(mlps.outputs)}" if mlps else "View MLPs: none (a static splat)")
    print(f"Source cameras: {len(scene.cameras)}")
    for camera in scene.cameras:
        print(f"  {camera.name}: {camera.width} x {camera.height}, focal length {camera.fx:.0f} px")
