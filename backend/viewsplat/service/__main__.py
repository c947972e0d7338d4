from ..serving import serve

serve("viewsplat.service.handlers:Handlers")
