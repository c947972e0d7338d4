"""Reading and writing: scenes, cameras, photos, pictures and video."""
