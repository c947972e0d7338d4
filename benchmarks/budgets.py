"""What does a small export cost? `budgets.py BENCH SCENE...` prints PSNR on held-out photos, and the size of an SPZ."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from adaptation import held_out_cameras, judge
from synthetic import print_head, print_row

from viewsplat import Instance, load, reconstruct
from viewsplat.exporting import Target, export

SHARES = (0.25, 0.1)


def main(folders: list[Path], scratch: Path) -> None:
    print_head("Scene", "Adaptive", *(f"{share:.0%}: {what}" for share in SHARES for what in ("loss", "SPZ, MB")))
    rows = []
    for folder in folders:
        scene = reconstruct(folder / "photos")
        cameras = held_out_cameras(folder, scene)
        row = [judge(folder, cameras, scene)]
        for share in SHARES:
            export(Instance(scene), path := scratch / "a.spz", Target(budget=int(share * len(scene.gaussians))))
            row += [row[0] - judge(folder, cameras, load(path)), path.stat().st_size / 1e6]
        rows.append(row)
        print_row(folder.name, *row)
    print_row("Mean", *np.mean(rows, axis=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main([Path(argument) for argument in sys.argv[2:]], Path(temporary))
