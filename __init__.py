"""ViewSplat for Blender. Tools import this file without Blender, so bpy is imported only on registration."""


def register() -> None:
    from .addon import registration

    registration.register()


def unregister() -> None:
    from .addon import registration

    registration.unregister()
