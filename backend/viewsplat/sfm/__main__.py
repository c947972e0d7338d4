from ..serving import serve

serve("viewsplat.sfm.solver:Solver")
