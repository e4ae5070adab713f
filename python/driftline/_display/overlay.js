// What is drawn over the WebGL picture: outlines, axes, the selected track, captions and the legend.
"use strict";

const significant = (value, digits) => String(Number(value.toPrecision(digits))).replace("-", "−");

/** 1, 2 or 5 times a power of ten, and at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

class Overlay {
  constructor(canvas) {
    this.pen = canvas.getContext("2d");
  }

  begin() {
    this.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.pen.clearRect(0, 0, this.pen.canvas.width, this.pen.canvas.height);
    this.theme =
        Object.fromEntries(["ink", "faint", "rule", "outline", "paper", "font"].map((name) => [name, themed(name)]));
  }

  stroke(lines, colour, width = 1) {
    const pen = Object.assign(this.pen, {strokeStyle: colour, lineWidth: width, lineCap: "round"});
    pen.beginPath();
    for (const line of lines) line.forEach(([x, y], i) => (i ? pen.lineTo(x, y) : pen.moveTo(x, y)));
    pen.stroke();
  }

  text(words, x, y, {align = "left", colour = this.theme.faint, font = "12px"} = {}) {
    const pen = Object.assign(this.pen, {font: `${font} ${this.theme.font}`, textAlign: align, textBaseline: "middle"});
    Object.assign(pen, {strokeStyle: this.theme.paper, fillStyle: colour, lineWidth: 3, lineJoin: "round"});
    pen.strokeText(words, x, y);
    pen.fillText(words, x, y);
    return pen.measureText(words).width;
  }

  within(view, draw) {
    const {left, top, width, height} = view.inner;
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(left, top, width, height);
    this.pen.clip();
    draw();
    this.pen.restore();
  }

  detector(view) {
    const projected = (lines) => lines.map((line) => line.map((point) => view.project(point)));
    this.within(view, () => {
      this.stroke(projected(wireframe.flatMap(({cathode, edges}) => [cathode, ...edges])), this.theme.outline, 0.6);
      this.stroke(projected(wireframe.map(({pads}) => pads)), this.theme.outline, 1.4);
    });
  }

  /** Each module's number, and a ring on its first pad, by which a mirrored or turned module shows. */
  moduleLabels(view) {
    this.within(view, () => {
      detector.modules.forEach((module, sector) => {
        if (sideOf(module) !== view.side) return;
        const at = (row, pad) => view.project([...padMiddle(module, row, pad).slice(0, 2), 0]);
        const row = module.pads.length >> 1;
        this.text(String(sector), ...at(row, (module.pads[row] - 1) / 2),
                  {align: "center", colour: this.theme.ink, font: "bold 15px"});
        this.rings([at(0, 0)], 3.5);
      });
    });
    if (detector.volumes.every(({side}) => side === view.side)) return;
    const axis = Object.keys(globalAxes).find((name) => globalAxes[name][2] > 1 - 1e-9) ?? "z of the tracking frame";
    this.text(`drift towards ${view.side > 0 ? "+" : "−"}${axis}`, view.inner.left + 8, view.inner.top + 14,
              {colour: this.theme.ink});
  }

  rings(places, radius) {
    const pen = Object.assign(this.pen, {strokeStyle: this.theme.ink, lineWidth: 1.2});
    pen.beginPath();
    for (const [x, y] of places) {
      pen.moveTo(x + radius, y);
      pen.arc(x, y, radius, 0, 2 * Math.PI);
    }
    pen.stroke();
  }

  selection(view, segments, dots) {
    this.within(view, () => {
      const lines = segments.map((ends) => ends.map((point) => view.project(point)));
      this.stroke(lines, this.theme.paper, 5);
      this.stroke(lines, this.theme.ink, 2);
      const spacing = view.scale * detector.modules[0].pad_height[0];
      if (spacing > 4) this.rings(dots.map((point) => view.project(point)), Math.min(0.4 * spacing, 6));
    });
  }

  axes(view) {
    const {left, top, width, height} = view.inner;
    const bottom = top + height;
    const lines = [[[left, top], [left, bottom], [left + width, bottom], [left + width, top], [left, top]]];
    const step = roundStep(48 / view.scale);
    view.axes.forEach(({direction}, upright) => {
      const [middle, reach] = [dot(view.centre, direction), (upright ? height : width) / 2 / view.scale];
      for (let tick = Math.ceil((middle - reach) / step); tick * step <= middle + reach; ++tick) {
        const along = (tick * step - middle + reach) * view.scale;
        const label = significant(tick * step, 7);
        lines.push(upright ? [[left - 4, bottom - along], [left, bottom - along]] :
                             [[left + along, bottom], [left + along, bottom + 4]]);
        if (upright)
          this.text(label, left - 7, bottom - along, {align: "right", font: "11px"});
        else
          this.text(label, left + along, bottom + 12, {align: "center", font: "11px"});
      }
    });
    this.stroke(lines, this.theme.outline);
    this.text(`${view.axes[0].name} (cm)`, left + width / 2, bottom + 27, {align: "center"});
    this.pen.save();
    this.pen.translate(left - 43, top + height / 2);
    this.pen.rotate(-Math.PI / 2);
    this.text(`${view.axes[1].name} (cm)`, 0, 0, {align: "center"});
    this.pen.restore();
  }

  compass(view) {
    const [x, y] = [view.inner.left + view.inner.width - 52, view.inner.top + view.inner.height - 44];
    for (const [name, direction] of Object.entries(globalAxes)) {
      const at = (length) => [x + length * dot(direction, view.basis[0]), y - length * dot(direction, view.basis[1])];
      this.stroke([[at(0), at(26)]], this.theme.faint, 1.4);
      this.text(name, ...at(36), {align: "center"});
    }
  }

  caption(title, subtitle, x, y) {
    this.text(title, x, y, {colour: this.theme.ink, font: "bold 16px"});
    this.text(subtitle, x, y + 20);
  }

  legend({title, low, high, log, isCut, keys = []}, x, y) {
    if (title) {
      const width = 160;
      this.text(title, x, y - 28);
      for (let i = 0; i < width; ++i) {
        this.pen.fillStyle = toCss(ramp[high > low ? Math.floor((i * 256) / width) : 255]);
        this.pen.fillRect(x + i, y - 18, 1.5, 9);
      }
      const label = (value) => (Number.isInteger(value) ? String(value) : significant(value, log ? 2 : 3));
      this.text((isCut ? "≤ " : "") + label(low), x, y, {font: "11px"});
      if (log) this.text(label(Math.sqrt(low * high)), x + width / 2, y, {align: "center", font: "11px"});
      this.text((isCut ? "≥ " : "") + label(high), x + width, y, {align: "right", font: "11px"});
      x += width + 24;
    }
    for (const [name, colour] of keys) {
      if (colour === null) {
        this.rings([[x + 5, y - 13]], 3.5);
      } else {
        this.pen.fillStyle = toCss(colour);
        this.pen.fillRect(x, y - 18, 10, 10);
      }
      x += 32 + this.text(name, x + 15, y - 13);
    }
  }
}
