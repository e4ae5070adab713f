"""What the steps are called and take. It imports nothing heavy, so that --help is quick."""

from dataclasses import dataclass

KINDS = ("tracks", "pulser", "source")
REFERENCE_COLUMNS = ("x", "y", "z", "drift", "stage")


@dataclass(frozen=True)
class Step:
    module: str  # has calibrate_NAME(job); each needs other parts of SciPy, which are slow to import
    purpose: str
    options: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ("tracks",)


# In the order in which they are best run.
STEPS = {
    "pedestals": Step("pedestals", "pedestals, noise and bad pads, from a run without zero suppression"),
    "dead-pads": Step("dead_pads", "dead and hot pads", kinds=KINDS),
    "gains": Step("pad_response", "each pad's gain", kinds=KINDS),
    "time-offsets": Step("pad_response", "each pad's delay", kinds=("tracks", "pulser")),
    "drift": Step(
        "drift", "drift velocity and time offset, from the electrodes or a reference", ("reference", "filled")
    ),
    "alignment": Step("alignment", "each module's shifts and rotation", ("fix",)),
    "distortions": Step("distortions", "a map of displacements, from residuals", ("grid",)),
    "cluster-errors": Step("cluster_errors", "the scale and floor of the clusters' errors"),
    "bethe-bloch": Step("bethe_bloch", "dE/dx against speed; it needs a field", ("species",)),
}
