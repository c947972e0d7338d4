"""What to tell someone whose photos do not fit together."""

from ..errors import ViewSplatError

ADVICE = "Take sharp photos of one still subject, a step apart, so that each overlaps the next by two thirds."
NETWORK_ADVICE = (
    "For a few photos that overlap little, try the method spfv2, which is a large, non-commercial download."
)


def only_turned() -> ViewSplatError:
    return ViewSplatError(
        "The camera only turned between these photos, or moved too little to show depth. "
        "Take them from different places, a step or more apart."
    )


def unrelated() -> ViewSplatError:
    return ViewSplatError(f"These photos do not show one subject, or overlap too little. {ADVICE} {NETWORK_ADVICE}")
