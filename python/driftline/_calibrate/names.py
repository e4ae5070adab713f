"""What the steps are called and take. It imports nothing heavy, so that --help is quick."""

from dataclasses import dataclass

KINDS = ("tracks", "pulser", "source")


@dataclass(frozen=True)
class Step:
    purpose: str
    options: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ("tracks",)


# In the order in which they are best run.
STEPS = {
    "pedestals": Step("pedestals, noise and bad pads, from a run without zero suppression"),
    "dead-pads": Step("dead and hot pads", kinds=KINDS),
    "gains": Step("each pad's gain", kinds=KINDS),
    "time-offsets": Step("each pad's delay", kinds=("tracks", "pulser")),
    "drift": Step("drift velocity and time offset, from the electrodes or a reference", ("reference", "filled")),
    "alignment": Step("each module's shifts and rotation", ("fix",)),
    "distortions": Step("a map of displacements, from residuals", ("grid",)),
    "cluster-errors": Step("the scale and floor of the clusters' errors"),
    "bethe-bloch": Step("dE/dx against speed; it needs a field", ("species",)),
}
