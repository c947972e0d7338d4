"""What is made from a scene's renders for Blender: points to select it by, a ground mesh and a panorama."""
