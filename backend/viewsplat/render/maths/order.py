"""An entry of a tile's list is an int64: a key that rises with depth in its high half, a splat's number in its low.

No two are equal, so every correct sort gives the same order.
"""

import numpy as np

from ...kernels.compiler import shared

SPLAT_BITS = 0xFFFFFFFF


@shared
def entry_for(depth: np.float32, splat: int) -> np.int64:
    bits = np.int64(np.float32(depth).view(np.int32))
    key = bits ^ 0x7FFFFFFF if bits < 0 else bits  # An orthographic camera may see negative depths.
    return key << 32 | splat
