"""Blender's side: the backend's client, the splat object and the render engine."""
