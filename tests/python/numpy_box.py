"""Digits of a box-shaped chamber whose real constants are not its file's. It shares no code with Driftline."""

import tomllib
from dataclasses import dataclass, field

import numpy as np
from scipy.special import gammainc, ndtr

STEP = 0.4  # cm of track in one deposit


@dataclass
class Box:
    """The modules must be rectangles of equal pads that all drift one way. Pads are numbered through all modules."""

    text: str
    velocity_factor: float = 1.0
    extra_offset: float = 0.0
    poses: dict = field(default_factory=dict)  # module: (dx, dy, dz, rotation about the drift)
    gains: object = 1.0  # for each pad; 0 if dead
    delays: object = 0.0
    distortion: object = None  # displacements as a function of points

    def __post_init__(self):
        self.file = tomllib.loads(self.text)
        self.modules = self.file["module"]
        self.regions = [module.get("region", self.file.get("region"))[0] for module in self.modules]
        self.addresses = np.array(
            [
                (sector, row, pad)
                for sector, region in enumerate(self.regions)
                for row, pads in enumerate(region["pads"])
                for pad in range(pads)
            ]
        )
        self.drift, self.across = (np.array(self.modules[0][key], float) for key in ("drift", "across_rows"))
        self.along = np.cross(self.drift, self.across)
        self.velocity = self.file["drift_velocity"] * self.velocity_factor
        self.offset = self.file["time_offset_bins"] + self.extra_offset

    def vectors(self, along, across, drift):
        return np.outer(along, self.along) + np.outer(across, self.across) + np.outer(drift, self.drift)

    def cosmics(self, random, count, spread=0.35):
        """Points and directions; they light all of the box and a margin round it."""
        points = self.vectors(random.uniform(-23, 23, count), np.zeros(count), random.uniform(-33, 33, count))
        return points, self.vectors(random.normal(0, spread, count), np.ones(count), random.normal(0, spread, count))

    def beam(self, random, along, drift, divergence=0.002, angle=0.0):
        slopes = random.normal(0, divergence, (2, len(along)))
        return self.vectors(along, 0 * along, drift), self.vectors(angle + slopes[0], 1 + 0 * along, slopes[1])

    def digits(self, random, points, directions, curvatures=None):
        """One track an event. Curvatures are in 1/cm, round the drift."""
        directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        path = np.arange(-24, 24, STEP) + random.uniform(0, STEP, (len(points), 1))
        turn = (np.zeros(len(points)) if curvatures is None else curvatures)[:, None] * path
        aside = np.cross(self.drift, directions)
        level = directions - np.outer(directions @ self.drift, self.drift)
        places = points[:, None] + path[..., None] * (
            (directions - level)[:, None]
            + np.sinc(turn / np.pi)[..., None] * level[:, None]
            + (turn / 2 * np.sinc(turn / 2 / np.pi) ** 2)[..., None] * aside[:, None]
        )
        electrons = np.minimum(22 * STEP * np.exp(0.55 * random.gumbel(1.5, 1, path.size)), 1000)
        return self.deposits(random, np.repeat(np.arange(len(points)), path.shape[1]), places.reshape(-1, 3), electrons)

    def deposits(self, random, event, places, electrons):
        anode = np.array(self.modules[0]["origin"]) @ self.drift
        in_gas = places @ self.drift > anode - self.file["drift_length"]
        event, places, electrons = event[in_gas], places[in_gas], electrons[in_gas]
        if self.distortion:
            places = places + self.distortion(places)
        parts = [self._module(random, sector, event, places, electrons) for sector in range(len(self.modules))]
        cell, charge = (np.concatenate(column) for column in zip(*parts, strict=True))
        cell, which = np.unique(cell, return_inverse=True)
        electronics = self.file["electronics"]
        adc = np.round(np.bincount(which, charge) + random.normal(0, electronics["noise_adc"], len(cell)))
        cell, adc = cell[adc >= electronics["threshold_adc"]], adc[adc >= electronics["threshold_adc"]]
        return self.columns(cell // 1024 // len(self.addresses), cell // 1024 % len(self.addresses), cell % 1024, adc)

    def columns(self, event, pad, time, adc):
        sector, row, pad = self.addresses[pad].T
        return dict(event=event, sector=sector, row=row, pad=pad, time=time, adc=np.minimum(adc, 1023).astype(int))

    def _module(self, random, sector, event, places, electrons):
        region, gas, electronics = self.regions[sector], self.file["gas"], self.file["electronics"]
        rows, pads, height = len(region["pads"]), region["pads"][0], region["pad_height"]
        *shift, rotation = self.poses.get(sector, (0, 0, 0, 0))
        middle = self.modules[sector]["origin"] + self.across * (region["first_position"] + (rows - 1) / 2 * height)
        local = places - middle - shift
        flat = (local @ self.across + 1j * (local @ self.along)) * np.exp(-1j * rotation)
        row, depth = np.floor(flat.real / height + rows / 2).astype(int), -local @ self.drift
        over = (row >= 0) & (row < rows) & (np.abs(flat.imag) < pads / 2 * region["pad_width"] + 0.3) & (depth > 0)
        event, row, depth, electrons = event[over], row[over], depth[over], electrons[over]

        spread_u, spread_d = gas["diffusion_t"] * np.sqrt(depth), gas["diffusion_l"] * np.sqrt(depth)
        bin_length = self.velocity * self.file["time_bin"]
        pad = random.normal(flat.imag[over], spread_u / np.sqrt(electrons)) / region["pad_width"] + (pads - 1) / 2
        time = random.normal(depth, spread_d / np.sqrt(electrons)) / bin_length + self.offset
        near = np.round(pad).astype(int)[:, None] + np.arange(-2, 3)
        sigma = np.hypot(spread_u, electronics["pad_response"])[:, None] / region["pad_width"]
        share = ndtr((near + 0.5 - pad[:, None]) / sigma) - ndtr((near - 0.5 - pad[:, None]) / sigma)
        deposit, _ = lit = np.nonzero((near >= 0) & (near < pads) & (share * electrons[:, None] > 0.2))
        number = np.searchsorted(self.addresses[:, 0], sector) + row[deposit] * pads + near[lit]
        gain, delay = (np.broadcast_to(values, len(self.addresses))[number] for values in (self.gains, self.delays))

        # A skewed pulse, whose mean is the time of arrival.
        shaping = 0.56 * electronics["peaking_time"] / self.file["time_bin"]
        centre, width = time[deposit] + delay, np.hypot(shaping, spread_d / bin_length)[deposit]
        bins = np.round(centre).astype(int)[:, None] + np.arange(-4, 7)
        place = ((bins - centre[:, None]) / width[:, None]).astype(np.float32)
        pulse = _PULSE[np.clip(place * 100 + 500.5, 0, 999).astype(np.intp)]
        charge = (electronics["adc_per_electron"] * 2.5 * shaping * gain * share[lit] * electrons[deposit] / width)[
            :, None
        ] * pulse
        keep = (charge > 0.1) & (bins >= 0)
        return ((event[deposit] * len(self.addresses) + number)[:, None] * 1024 + bins)[keep], charge[keep]


# A gamma distribution with mean 0 and sigma 1, from -5 to 5.
_PULSE = 100 * np.diff(gammainc(9, np.maximum(9 + 3 * (np.arange(1001) - 500.5) / 100, 0)))
