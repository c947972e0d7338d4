import os

from ..process_tree import kill_tree, lead_tree
from ..serving import serve

lead_tree()  # venv and pip start programs of their own, which must not outlive a cancelled install.
serve("viewsplat.install.installer:Installer", lambda: kill_tree(os.getpid()))
