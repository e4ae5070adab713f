// Cameras, and the detector's outline that they are fitted to.
"use strict";

const fromGlobal = (vector) => detector.axes.map((axis) => dot(axis, vector));
const globalAxes = {
  x: fromGlobal([1, 0, 0]),
  y: fromGlobal([0, 1, 0]),
  z: fromGlobal([0, 0, 1])
};

/** x and y at `u` along a module's rows and `position` across them, and the direction of rising pads there. */
function onModule({origin, across, along, arc}, position, u, radius = position) {
  const angle = arc ? u / radius : 0;
  const [cosine, sine] = [Math.cos(angle), Math.sin(angle)];
  const [ahead, aside] = arc ? [position * cosine, position * sine] : [position, u];
  return [
    origin[0] + ahead * across[0] + aside * along[0],
    origin[1] + ahead * across[1] + aside * along[1],
    cosine * along[0] - sine * across[0],
    cosine * along[1] - sine * across[1],
  ];
}

/** The corners of a module's pads, in order round it, and the four that are corners of the whole. */
function outlineOf(module) {
  const last = module.pads.length - 1;
  const edge = (row, outwards, share) => {
    const u = module.centre[row] + share * module.pads[row] * module.pad_width[row];
    return onModule(module, module.position[row] + (outwards * module.pad_height[row]) / 2, u, module.position[row])
        .slice(0, 2);
  };
  const shares = module.arc ? Array.from({length: 13}, (_, i) => i / 12 - 0.5) : [-0.5, 0.5];
  const [inner, outer] = [shares.map((share) => edge(0, -1, share)), shares.map((share) => edge(last, 1, -share))];
  return {ring: [...inner, ...outer], corners: [inner[0], inner.at(-1), outer[0], outer.at(-1)]};
}

/** Each module's outline on the pad plane and the cathode, and the edges between them. */
const wireframe = detector.modules.map((module) => {
  const {anode, side} = detector.volumes[module.volume];
  const {ring, corners} = outlineOf(module);
  const planes = [anode, anode - side * detector.driftLength];
  const [pads, cathode] = planes.map((z) => [...ring, ring[0]].map((xy) => [...xy, z]));
  const edges = corners.map((xy) => planes.map((z) => [...xy, z]));
  // With many modules, the edges of all would hide the event.
  return {pads, cathode, edges: detector.modules.length > 12 ? edges.slice(2, 3) : edges};
});

class View {
  /** `axes` name what runs to the right and up, and give its direction. Without them the view is in 3D. */
  constructor(name, axes = null, side = 0) {
    Object.assign(this, {name, axes, side});
    this.hull = wireframe.flatMap(({pads, cathode}) => [...pads, ...cathode]);
    const extents = [0, 1, 2].map((axis) => extentOf(this.hull.map((point) => point[axis])));
    this.middle = extents.map(([low, high]) => (low + high) / 2);
    this.radius = Math.hypot(...extents.map(([low, high]) => (high - low) / 2));
    this.reset();
  }

  reset() {
    this.centre = [...this.middle];
    this.zoom = 1;
    this.angles = [0.75, 0.3];
    this.perspective = this.axes ? 0 : 1 / (4 * this.radius);
    this.turn(0, 0);
    const seen = this.hull.map((point) => this.offset(point));
    this.reach = [0, 1].map((axis) => extentOf(seen.map((offset) => Math.abs(offset[axis])))[1]);
  }

  turn(yawStep, pitchStep) {
    if (this.axes) {
      this.basis = [this.axes[0].direction, this.axes[1].direction, [0, 0, 0]];
      return;
    }
    const [yaw, pitch] =
        (this.angles = [this.angles[0] + yawStep, clamp(this.angles[1] + pitchStep, -Math.PI / 2, Math.PI / 2)]);
    const [cy, sy, cp, sp] = [Math.cos(yaw), Math.sin(yaw), Math.cos(pitch), Math.sin(pitch)];
    this.basis = [[cy, 0, -sy], [-sy * sp, cp, -cy * sp], [sy * cp, sp, cy * cp]].map(fromGlobal);
  }

  place(left, top, width, height) {
    this.box = {left, top, width, height};
    const [l, t, r, b] = this.axes ? [52, this.side ? 58 : 12, 12, this.side ? 90 : 36] : [0, 0, 0, 0];
    this.inner = {left: left + l, top: top + t, width: Math.max(width - l - r, 1), height: Math.max(height - t - b, 1)};
  }

  /** CSS pixels a cm. */
  get scale() {
    return this.zoom * (this.axes ? 0.48 : 0.46) *
        Math.min(this.inner.width / this.reach[0], this.inner.height / this.reach[1]);
  }

  /** In cm to the right and up; NaN behind the eye. */
  offset(point) {
    const relative = [point[0] - this.centre[0], point[1] - this.centre[1], point[2] - this.centre[2]];
    const distance = 1 - dot(relative, this.basis[2]) * this.perspective;
    return distance > 0.05 ? [dot(relative, this.basis[0]) / distance, dot(relative, this.basis[1]) / distance] :
                             [NaN, NaN];
  }

  project(point) {
    const [right, up] = this.offset(point);
    const {left, top, width, height} = this.inner;
    return [left + width / 2 + right * this.scale, top + height / 2 - up * this.scale];
  }

  /** The point under a pixel, in the plane through the centre. */
  pointAt(x, y) {
    const {left, top, width, height} = this.inner;
    const [right, up] = [(x - left - width / 2) / this.scale, (top + height / 2 - y) / this.scale];
    return this.centre.map((value, axis) => value + right * this.basis[0][axis] + up * this.basis[1][axis]);
  }

  pan(dx, dy) {
    this.centre =
        this.centre.map((value, axis) => value + (dy * this.basis[1][axis] - dx * this.basis[0][axis]) / this.scale);
  }

  zoomAt(x, y, factor) {
    const fixed = this.pointAt(x, y);
    this.zoom = clamp(this.zoom * factor, 0.2, 2000);
    const moved = this.project(fixed);
    this.pan(x - moved[0], y - moved[1]);
  }

  holds(x, y) {
    const {left, top, width, height} = this.box;
    return x >= left && x < left + width && y >= top && y < top + height;
  }
}

/** The tracking frame's x and y, by their global names if they have any, and with the global y upwards. */
function padPlaneAxes() {
  const axes = [[1, 0, 0], [0, 1, 0]].map((direction, index) => {
    const name = Object.keys(globalAxes).find((axis) => dot(globalAxes[axis], direction) > 1 - 1e-9);
    return {name: name ?? `tracking frame’s ${"xy"[index]}`, direction};
  });
  return axes[0].name === "y" || axes[0].name === "z" ? axes.reverse() : axes;
}

/** The views under each tab. */
function makeTabs() {
  const projections = ["xy", "zy", "zx"].map(
      ([right, up]) => new View(`${right}–${up}`, [right, up].map((name) => ({name, direction: globalAxes[name]}))),
  );
  const space = new View("3D");
  const sides = [-1, 1].filter((side) => detector.volumes.some((volume) => volume.side === side));
  return {
    Overview: [space, ...projections],
    ...Object.fromEntries([space, ...projections].map((view) => [view.name, [view]])),
    "Pad plane": sides.map((side) => new View("Pad plane", padPlaneAxes(), side)),
  };
}

function arrange(views, width, height) {
  if (views.length < 4)
    return views.forEach((view, i) => view.place((i * width) / views.length, 0, width / views.length, height));
  const column = Math.round(Math.min(0.32 * width, 0.5 * height));
  views[0].place(0, 0, width - column, height);
  views.slice(1).forEach((view, i) => view.place(width - column, (i * height) / 3, column, height / 3));
}
