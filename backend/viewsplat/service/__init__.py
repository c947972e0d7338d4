"""The process that Blender starts, with `python -m viewsplat.service`."""
