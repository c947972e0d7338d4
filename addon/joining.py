"""Join (Ctrl+J) merges meshes and deletes their objects. A splat is not its mesh, so it has to come out again.

No add-on can stop or replace that operator. But an object with a fake user is only unlinked by it, and keeps its
settings, keyframes and children, whereas Delete removes it all the same. So each splat in a scene is given one.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import bpy

from .properties import is_splat
from .stand_in import joined_vertices, remove_joined

_homes: dict[int, set[int]] = {}  # Each splat's collections when last seen, all by `session_uid`, which outlasts undo
_released: set[int] = set()


def _collections() -> dict[int, Any]:
    data: Any = bpy.data
    return {c.session_uid: c for c in (*data.collections, *(scene.collection for scene in data.scenes))}


def _find_homes() -> dict[int, set[int]]:
    homes: dict[int, set[int]] = defaultdict(set)
    for number, collection in _collections().items():
        for splat in filter(is_splat, collection.objects):
            homes[splat.session_uid].add(number)
    return homes


def _is_held(splat: Any) -> bool:
    return splat.use_fake_user and splat.viewsplat.has_our_fake_user


def undo_joins(splats: Iterable[Any], changed: Iterable[Any]) -> list[Any]:
    """Put back, and return, the splats that have been joined into one of the changed objects."""
    if not (targets := [obj for obj in changed if joined_vertices(obj)]):
        return []
    homes = _find_homes()
    collections = _collections()
    restored = []
    for splat in splats:
        now = homes[splat.session_uid]
        left = [collections[number] for number in _homes.get(splat.session_uid, set()) - now if number in collections]
        if not left and not now and _is_held(splat):  # It was joined before the file was opened.
            left = targets[0].users_collection[:1]
        for collection in left:
            collection.objects.link(splat)
        if left:
            restored.append(splat)
    for target in targets if restored else ():
        remove_joined(target)
    return restored


def hold(splats: Iterable[Any]) -> None:
    """Give a fake user to those in a collection. Take ours from the rest, which the user has let go."""
    homes = _find_homes()
    _homes.clear()
    _homes.update(homes)
    for splat in splats:
        if homes[splat.session_uid] and not splat.use_fake_user:
            splat.use_fake_user = splat.viewsplat.has_our_fake_user = True
        elif not homes[splat.session_uid] and _is_held(splat) and not splat.asset_data:
            splat.use_fake_user = splat.viewsplat.has_our_fake_user = False
            _released.add(splat.session_uid)


def discard_unused(splats: Iterable[Any]) -> None:
    """Blender would have freed these at once. It saves none of them, but it would save the data that they hold."""
    bpy.data.batch_remove([splat for splat in splats if not splat.users and splat.session_uid in _released])
