from ..kernels.threads import rest_idle_threads
from ..serving import serve

rest_idle_threads()
serve("viewsplat.service.handlers:Handlers")
