"""Calibrations of single pads, on digits from a generator that shares nothing with Driftline."""

import driftline
import numpy as np
import pytest
from numpy_box import Box

pytestmark = pytest.mark.filterwarnings("ignore::driftline.InputWarning")
PADS = 2240


@pytest.fixture
def calibrate(box_text, tmp_path):
    detector = driftline.Detector.from_text(box_text)
    return lambda step, digits, **options: driftline.calibrate(
        step, digits, tmp_path / "tables", detector=detector, bz=0, threads=1, **options
    )


def listed(table, reason):
    return np.stack([table["sector"], table["row"], table["pad"]], axis=1)[table["reason"] == reason].tolist()


def pull_width(table, column, truth, used):
    return np.sqrt(np.mean(((table[column] - truth)[used] / table[f"{column}_error"][used]) ** 2))


def waveforms(box, adc):
    """From [events, pads, bins]."""
    event, pad, time = np.indices(adc.shape).reshape(3, -1)
    return box.columns(event, pad, time, np.round(adc.ravel()))


def test_pedestals_ignore_signals_and_find_bad_pads(box_text, calibrate):
    box, random = Box(box_text), np.random.default_rng(1)
    pedestals, noise = random.uniform(40, 90, PADS), random.uniform(1.2, 1.8, PADS)
    noise[[7, 900]] = 0, 12
    white = random.normal(size=(2, PADS, 81))
    adc = pedestals[:, None] + noise[:, None] * (white[..., 1:] + white[..., :-1]) / 2**0.5
    adc[0, 100:200, 30:34] += 150
    tables = calibrate("pedestals", waveforms(box, adc))

    live = noise > 0
    assert 0.9 < pull_width(tables["pedestals"], "pedestal", pedestals, live) < 1.25
    assert np.median(tables["pedestals"]["noise"][live] / np.hypot(noise[live], 12**-0.5)) == pytest.approx(1, abs=0.02)
    assert np.abs(tables["pedestals"]["pedestal"] - pedestals)[100:200].max() < 1
    assert listed(tables["dead_pads"], "dead") == [box.addresses[7].tolist()]
    assert listed(tables["dead_pads"], "hot") == [box.addresses[900].tolist()]


def test_a_pulser_by_channel_gives_gains_delays_and_dead_pads(box_text, calibrate, tmp_path):
    box, random = Box(box_text), np.random.default_rng(2)
    gains, delays = np.exp(random.normal(0, 0.1, PADS)), random.normal(0, 0.4, PADS)
    gains[33] = 0
    strength, start = random.normal(300, 15, (8, 1, 1)), random.normal(9, 0.3, (8, 1, 1))
    pulses = strength * gains[:, None] * np.exp(-0.5 * ((np.arange(18) - start - delays[:, None]) / 1.3) ** 2)
    digits = waveforms(box, 50 + pulses + random.normal(size=pulses.shape))
    channels = random.permutation(PADS)
    by_channel = {name: digits[name] for name in ("event", "time", "adc")}
    by_channel["channel"] = np.broadcast_to(channels[:, None], pulses.shape).ravel()
    (tmp_path / "tables").mkdir()
    addresses = dict(zip(("sector", "row", "pad"), box.addresses.T, strict=True))
    driftline.write(tmp_path / "tables/channel_map.csv", {"channel": channels, **addresses})
    driftline.write(tmp_path / "tables/pedestals.csv", {"channel": channels, "pedestal": np.full(PADS, 50)})

    assert listed(calibrate("dead-pads", by_channel, kind="pulser")["dead_pads"], "dead") == [[0, 0, 33]]
    live = gains > 0
    table = calibrate("gains", by_channel, kind="pulser")["gains"]
    assert np.std(table["gain"][live] / gains[live]) < 0.003
    assert (table["gain"][33], table["gain_error"][33]) == (1, np.inf)
    table = calibrate("time-offsets", by_channel, kind="pulser")["time_offsets"]
    assert np.std((table["time_offset"] - delays)[live]) < 0.01


@pytest.fixture(scope="module")
def uneven(box_text):
    """A beam on a part of the box whose pads differ, with one hot pad and a dead corner."""
    random = np.random.default_rng(3)
    box = Box(box_text, gains=np.exp(random.normal(0, 0.15, PADS)), delays=random.normal(0, 0.25, PADS))
    box.gains[[0, 1, 48, 49]] = 0
    digits = box.digits(random, *box.beam(random, random.uniform(-20, -15, 700), random.uniform(-20, 20, 700), 0.03))
    hot = box.columns(
        random.integers(0, 700, 3000), np.full(3000, 1000), random.integers(0, 200, 3000), np.full(3000, 9)
    )
    return box, {name: np.concatenate([digits[name], hot[name]]) for name in digits}


def test_tracks_show_bad_pads_but_do_not_blame_idle_ones(uneven, calibrate, tmp_path):
    box, digits = uneven
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/dead_pads.csv").write_text("Sector;Row;Pad\n3;2;1\n")
    with pytest.warns(driftline.InputWarning, match=r"too few chances.*\(sector \d+, row \d+, pad \d+"):
        table = calibrate("dead-pads", digits)["dead_pads"]
    assert listed(table, "dead") == box.addresses[box.gains == 0].tolist()
    assert listed(table, "hot") == [box.addresses[1000].tolist()]
    assert listed(table, "listed") == [[3, 2, 1]]


def test_tracks_give_gains_and_time_offsets(uneven, calibrate):
    box, digits = uneven
    calibrate("dead-pads", digits)
    table = calibrate("time-offsets", digits)["time_offsets"]
    lit = table["signals"] > 30
    assert lit.sum() > 250
    assert np.std((table["time_offset"] - box.delays)[lit]) < 0.4 * np.std(box.delays)
    table = calibrate("gains", digits)["gains"]
    assert np.std(np.log(table["gain"][lit] / box.gains[lit])) < 0.7 * 0.15
    assert 0.7 < pull_width(table, "gain", box.gains, lit) < 1.4


def test_a_source_gives_gains(box_text, calibrate):
    random = np.random.default_rng(4)
    box = Box(box_text, gains=np.exp(random.normal(0, 0.1, PADS)))
    count = 12_000
    places = box.vectors(random.uniform(-19.6, -0.4, count), random.uniform(-15, -11, count), np.full(count, 22.0))
    electrons = random.normal(220, 18, count) * np.where(random.random(count) < 0.15, 0.5, 1)
    table = calibrate("gains", box.deposits(random, np.arange(count), places, electrons), kind="source")["gains"]
    lit = table["signals"] > 30
    assert lit.sum() > 180
    assert np.std(np.log(table["gain"][lit] / box.gains[lit])) < 0.035


@pytest.mark.parametrize(
    ("step", "options", "reason"),
    [
        ("pedestals", {}, "zero-suppressed"),
        ("dead-pads", {}, "too few signals"),
        ("gains", {}, "would be uncertain|at least"),
        ("gains", {"kind": "pulser"}, "no pulser run"),
    ],
)
def test_a_few_cosmics_determine_nothing(box_text, calibrate, tmp_path, step, options, reason):
    box, random = Box(box_text), np.random.default_rng(5)
    with pytest.raises(driftline.Error, match=reason):
        calibrate(step, box.digits(random, *box.cosmics(random, 60)), **options)
    assert not (tmp_path / "tables").exists()
