"""End a process together with all that it has started, however deep. Standard library only."""

import contextlib
import ctypes
import os
import signal
import sys

_EXTENDED_LIMITS = 9  # JobObjectExtendedLimitInformation
_KILL_ON_JOB_CLOSE = 0x2000


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION of 64-bit Windows, where we set only the flags."""

    _fields_ = (("times", ctypes.c_int64 * 2), ("flags", ctypes.c_uint32), ("others", ctypes.c_byte * 124))


def lead_tree() -> None:
    """Make this process the root of a tree: a job on Windows, and a process group elsewhere."""
    if sys.platform == "win32":
        from ctypes.wintypes import HANDLE

        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        kernel.CreateJobObjectW.restype = kernel.GetCurrentProcess.restype = HANDLE
        job = HANDLE(kernel.CreateJobObjectW(None, None))  # Its only handle, which closes when this process ends
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
        if not kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)):
            raise ctypes.WinError(ctypes.get_last_error())
        # A sandbox's own job may forbid this, which is no reason not to work.
        kernel.AssignProcessToJobObject(job, HANDLE(kernel.GetCurrentProcess()))
    else:
        os.setpgid(0, 0)


def kill_tree(root: int) -> None:
    """Call this just before ending the process `root`, if it may lead a tree. Windows does the same by itself."""
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS gives the latter if all have ended.
            os.killpg(root, signal.SIGKILL)
