// The pad plane: where each pad is, its colour, and what is known of it.
"use strict";

/** By the codes of pads.py. */
const padFaults = [
  null, ["no channel", fromHex("#ff2bd6")], ["listed more than once", fromHex("#00e5ff")],
  ["shares its channel", fromHex("#fff200")]
];

const sideOf = (module) => detector.volumes[module.volume].side;

function forEachPad(visit) {
  detector.modules.forEach((module, sector) => {
    module.pads.forEach((pads, row) => {
      for (let pad = 0; pad < pads; ++pad) visit(module.firstPad[row] + pad, sector, row, pad);
    });
  });
}

function padMiddle(module, row, pad) {
  return onModule(module, module.position[row],
                  module.centre[row] + (pad - (module.pads[row] - 1) / 2) * module.pad_width[row]);
}

/** Every pad under a point; more than one only where modules overlap. */
function padsAt([x, y], side) {
  return detector.modules.flatMap((module, sector) => {
    if (sideOf(module) !== side) return [];
    const [ahead, aside] =
        [module.across, module.along].map(([dx, dy]) => (x - module.origin[0]) * dx + (y - module.origin[1]) * dy);
    const across = module.arc ? Math.hypot(ahead, aside) : ahead;
    const row = module.position.findIndex((position, i) => Math.abs(across - position) <= module.pad_height[i] / 2);
    if (row < 0) return [];
    const u = module.arc ? module.position[row] * Math.atan2(aside, ahead) : aside;
    const pad = Math.floor((u - module.centre[row]) / module.pad_width[row] + module.pads[row] / 2);
    return pad >= 0 && pad < module.pads[row] ? [{sector, row, pad, number: module.firstPad[row] + pad}] : [];
  });
}

class PadPlane {
  constructor(renderer, scene) {
    Object.assign(this, {renderer, scene});
    const vertices = new Float32Array(8 * detector.pads);
    const faulty = detector.modules.map(() => []);
    forEachPad((number, sector, row, pad) => {
      const module = detector.modules[sector];
      vertices.set([...padMiddle(module, row, pad), module.pad_width[row], module.pad_height[row]], 8 * number);
      if (content.pads.faults?.[number]) faulty[sector].push(number);
    });
    this.layer = renderer.layer(shapes.pads, vertices);
    // Faults are drawn again, on top and large enough to see.
    const marked = faulty.flat();
    this.marks = renderer.layer(
        shapes.pads, Float32Array.from(marked.flatMap((number) => [...vertices.subarray(8 * number, 8 * number + 8)])));
    renderer.paint(this.marks, Uint32Array.from(marked, (number) => padFaults[content.pads.faults[number]][1]));
    this.firstMark = faulty.reduce((firsts, pads) => [...firsts, firsts.at(-1) + pads.length], [0]);
    this.faultKeys =
        [...new Set(marked.map((number) => content.pads.faults[number]))].sort().map((fault) => padFaults[fault]);
  }

  /** By name, what pads can be coloured by. Each gives a value for every pad, from the dots that are shown. */
  static colourings(scene) {
    const {layers, channel, faults} = content.pads;
    const byAddress = (pick) => () => {
      const values = new Float32Array(detector.pads);
      forEachPad((number, ...address) => (values[number] = address[pick]));
      return values;
    };
    const summed = (weightOf) => (state) => {
      const sums = new Float32Array(detector.pads);
      for (let i = state.dots[0]; i < state.dots[1]; ++i) {
        if (!Scene.isOutside(scene.dots.depth[i] - scene.start - state.now)) sums[scene.dots.pad[i] - 1] += weightOf(i);
      }
      return sums.map((sum) => sum || NaN);
    };
    const colourings = new Map(layers.map(({name, values}) => [name, {values: () => values}]));
    if (scene.dots.pad[0] > 0) {
      const hasCharge = scene.dots.logCharge.some((value) => value > 0);
      if (hasCharge)
        colourings.set("charge (ADC)", {values: summed((i) => 2 ** scene.dots.logCharge[i]), log: true, rounded: true});
      colourings.set(`number of ${content.kind}`, {values: summed(() => 1)});
    }
    if (channel)
      colourings.set("channel",
                     {values: () => Float64Array.from(channel, (value, pad) => (faults[pad] === 1 ? NaN : value))});
    return colourings.set("pad", {values: byAddress(2)}).set("row", {values: byAddress(1)}).set("sector", {
      values: byAddress(0)
    });
  }

  /** Returns the legend. */
  colourBy(name, colouring, state) {
    this.shown = {name, ...colouring, values: colouring.values(state)};
    const {colourOf, legend} =
        scaleFor(name, this.shown.values, {log: colouring.log, unknown: fromHex(themed("blank"))});
    this.renderer.paint(this.layer, Uint32Array.from(this.shown.values, colourOf));
    return {...legend, keys: this.faultKeys};
  }

  /** Those modules that are in sight. */
  draw(view) {
    const {left, top, width, height} = view.inner;
    detector.modules.forEach((module, sector) => {
      const corners = wireframe[sector].pads.map((point) => view.project(point));
      const [xs, ys] = [0, 1].map((axis) => extentOf(corners.map((corner) => corner[axis])));
      const margin = 0.25 * (xs[1] - xs[0] + ys[1] - ys[0]);
      const unseen = xs[1] + margin < left || xs[0] - margin > left + width || ys[1] + margin < top ||
          ys[0] - margin > top + height;
      if (sideOf(module) !== view.side || unseen) return;
      this.renderer.draw(this.layer, view, [module.firstPad[0], module.firstPad.at(-1) + module.pads.at(-1)],
                         {size: 1});
    });
    detector.modules.forEach((module, sector) => {
      if (sideOf(module) === view.side)
        this.renderer.draw(this.marks, view, this.firstMark.slice(sector, sector + 2), {size: 5});
    });
  }

  describe({sector, row, pad, number}) {
    const {channel, faults, rivals, layers} = content.pads;
    const rows = [["sector", sector], ["row", row], ["pad", pad]];
    if (channel)
      rows.push(["channel", faults[number] === 1 ? "none" : (rivals[number] ?? [channel[number]]).join(", ")]);
    if (faults?.[number] > 1) rows.push(["fault", padFaults[faults[number]][0]]);
    const isListed = [...rows.map(([name]) => name), ...layers.map(({name}) => name)].includes(this.shown.name);
    for (const {name, values, rounded} of isListed ? layers : [this.shown, ...layers]) {
      if (!Number.isNaN(values[number]))
        rows.push([name, rounded ? `≈ ${significant(values[number], 2)}` : significant(values[number], 6)]);
    }
    return rows;
  }
}
