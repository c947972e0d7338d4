from ..serving import serve
from .steps import stop_all

serve("viewsplat.install.installer:Installer", stop_all)
