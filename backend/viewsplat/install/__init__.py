"""The backend's own Python environment. Blender reads this folder and runs its installer: standard library only."""
