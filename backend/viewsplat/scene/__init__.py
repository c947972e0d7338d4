"""What a scene is made of: plain NumPy data, with no knowledge of files or devices."""
