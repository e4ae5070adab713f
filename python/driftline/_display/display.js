// The state of the display, and the loop that draws it.
"use strict";

const millisecondsPerFrame = 40;
const fewestItemsPerFrame = 2e4;
const mostItemsAtRest = 2e6;
const millisecondsToRest = 200;
const pixelsToPick = 10;

class Display {
  constructor() {
    this.scene = new Scene();
    this.renderer = new Renderer(byId("picture"));
    this.overlay = new Overlay(byId("overlay"));
    this.dotLayer = this.renderer.layer(shapes.dots, this.scene.dotVertices);
    this.segmentLayer = this.renderer.layer(shapes.segments, this.scene.segmentVertices);
    this.trackColourings = trackColourings(this.scene.tracks);
    this.padColourings = PadPlane.colourings(this.scene);
    this.tabs = makeTabs();
    this.views = [];
    Object.assign(this, {event: 0, now: 0, collision: -1, itemsPerFrame: 2e5, drawn: 1});
  }

  start() {
    connectPanel(this);
    connectPointer(this);
    this.showTab(this.scene.dots.x.length + this.scene.tracks.number.length ? "Overview" : "Pad plane");
    this.showEvent(0);
    new ResizeObserver(() => this.redraw()).observe(byId("stage"));
  }

  get showsPads() {
    return Boolean(this.views[0]?.side);
  }

  rangeIn(firstOfEvent) {
    return byId("all-events").checked ? [0, firstOfEvent.at(-1)] :
                                        [firstOfEvent[this.event], firstOfEvent[this.event + 1]];
  }

  get dots() {
    return this.rangeIn(this.scene.dots.firstOfEvent);
  }

  get segments() {
    return byId("show-tracks").checked ? this.rangeIn(this.scene.firstSegmentOfEvent) : [0, 0];
  }

  showTab(name) {
    this.views = this.tabs[name];
    for (const button of byId("tabs").children) button.setAttribute("aria-pressed", button.textContent === name);
    byId("space-controls").hidden = this.showsPads;
    byId("selection").hidden = this.showsPads || !this.scene.tracks.number.length;
    byId("pad-controls").hidden = !this.showsPads;
    this.recolour();
  }

  showEvent(event) {
    this.event = event;
    byId("event").value = content.events?.numbers[event] ?? "";
    this.select(-1);
    if (this.showsPads)
      this.recolour();
    else
      this.redraw();
  }

  showTime(time) {
    this.now = this.scene.depthAt(time);
    byId("time").value = time;
    byId("time-number").value = time.toFixed(2);
    if (this.showsPads)
      this.recolour();
    else
      this.redraw({moving: true});
  }

  resetViews() {
    for (const view of this.views) view.reset();
    this.redraw();
  }

  recolour() {
    if (!this.views.length) return;
    if (this.showsPads) {
      this.padPlane ??= new PadPlane(this.renderer, this.scene);
      const name = byId("pad-colour").value;
      this.legend = this.padPlane.colourBy(name, this.padColourings.get(name), this);
      this.legend.keys = [...this.legend.keys, ["row 0, pad 0", null]];
    } else {
      this.colourEvent();
    }
    this.redraw();
  }

  colourEvent() {
    const {dots, tracks, dotOrder, trackOfSegment} = this.scene;
    const neutral = fromHex(themed("neutral"));
    const bySignal = byId("colour").value === "signal";
    const charges = bySignal && dots.logCharge.map((value) => 2 ** value);
    const signal = bySignal && scaleFor("charge (ADC)", charges, {log: true, tail: 0.01, unknown: neutral});
    const {colourOf, legend} =
        this.trackColourings[byId("colour").value]?.() ?? {colourOf: () => neutral, legend: signal.legend ?? {}};
    const [fewestHits, leastPt] = ["fewest-hits", "least-pt"].map((id) => Number(byId(id).value));
    const collision = byId("one-collision").checked ? this.collision : null;
    const {n_hits: hits, pt, collision: collisions} = tracks.values;
    const passes = (track) => hits[track] >= fewestHits && (!leastPt || pt[track] >= leastPt) &&
        (collision === null || collisions[track] === collision);
    this.trackColours = Uint32Array.from(tracks.number, (_, track) => (passes(track) ? colourOf(track) : 0));
    this.passingShare = (this.trackColours.filter(Boolean).length + 1) / (tracks.number.length + 1);
    this.renderer.paint(this.segmentLayer, trackOfSegment.map((track) => this.trackColours[track]));

    const loose = byId("show-loose").checked && collision === null ? neutral : 0;
    const attached = byId("show-attached").checked ? this.trackColours : [];
    const colours = dotOrder.map((from) => {
      const colour = dots.track[from] ? (attached[dots.track[from] - 1] ?? 0) : loose;
      return colour && bySignal ? signal.colourOf(charges[from]) : colour;
    });
    this.renderer.paint(this.dotLayer, colours);
    this.legend = legend;
  }

  /** The visible track nearest to a pixel, or -1. */
  trackAt(view, x, y) {
    let [found, nearest] = [-1, pixelsToPick];
    const [first, end] = this.rangeIn(this.scene.firstSegmentOfEvent);
    for (let segment = first; segment < end; ++segment) {
      const track = this.scene.trackOfSegment[segment];
      const ends = this.trackColours[track] && this.scene.segmentAt(segment, this.now);
      if (!ends) continue;
      const [a, b] = [view.project(ends[0]), view.project(ends[1])];
      const [dx, dy] = [b[0] - a[0], b[1] - a[1]];
      const share = clamp(((x - a[0]) * dx + (y - a[1]) * dy) / (dx * dx + dy * dy + 1e-9), 0, 1);
      const distance = Math.hypot(a[0] + share * dx - x, a[1] + share * dy - y);
      if (distance < nearest) [found, nearest] = [track, distance];
    }
    return found;
  }

  select(track) {
    const {tracks, dots, dotOrder, trackOfSegment} = this.scene;
    const event = tracks.firstOfEvent.findIndex((first) => first > track) - 1;
    if (track >= 0 && event !== this.event && !byId("all-events").checked) this.showEvent(event);
    const placesOf = (list, belongs) => {
      const places = [];
      for (let i = 0; track >= 0 && i < list.length; ++i)
        if (belongs(list[i])) places.push(i);
      return places;
    };
    this.selectedSegments = placesOf(trackOfSegment, (owner) => owner === track);
    this.selectedDots = placesOf(dotOrder, (from) => dots.track[from] === track + 1);
    byId("track").value = tracks.number[track] ?? "";
    const inEvent = content.events ? [["event", content.events.numbers[event]]] : [];
    fillTable(byId("values"), track < 0 ? [] : [...inEvent, ...describeTrack(tracks, track)]);
    if (this.views[0].box) this.drawOverlay();
  }

  hover(view, x, y) {
    const pads = view?.side ? padsAt(view.pointAt(x, y), view.side) : [];
    const tip = byId("tip");
    tip.hidden = !pads.length;
    if (!pads.length) return;
    fillTable(tip, pads.flatMap((pad) => this.padPlane.describe(pad)));
    const beside = (at, size, room) => `${at + 16 + size > room ? at - 16 - size : at + 16}px`;
    tip.style.left = beside(x, tip.offsetWidth, byId("stage").clientWidth);
    tip.style.top = beside(y, tip.offsetHeight, byId("stage").clientHeight);
  }

  subtitle() {
    const {events, field, kind} = content;
    const count = ([first, end], name) =>
        end > first && `${(end - first).toLocaleString("en")} ${end - first > 1 ? name : name.slice(0, -1)}`;
    const all = byId("all-events").checked;
    return [
      events && (all ? count([0, events.numbers.length], "events") : `event ${events.numbers[this.event]}`),
      events?.timestamps.length && !all && `timestamp ${events.timestamps[this.event]}`,
      content.continuous && `time bin ${byId("time-number").value}, of a stretch with`,
      this.showsPads && count([0, detector.pads], "pads"),
      count(this.dots, kind),
      !this.showsPads && count(this.rangeIn(this.scene.tracks.firstOfEvent), "tracks"),
      field !== null && (field ? `${significant(field, 4)} T` : "no field"),
    ].filter(Boolean)
        .join(" · ")
        .replace("with ·", "with");
  }

  drawOverlay() {
    const {overlay, scene} = this;
    const segments = this.selectedSegments.map((segment) => scene.segmentAt(segment, this.now)).filter(Boolean);
    const dots = this.selectedDots.map((place) => scene.dotAt(place, this.now)).filter(Boolean);
    overlay.begin();
    for (const view of this.views) {
      if (view.side)
        overlay.moduleLabels(view);
      else if (byId("show-detector").checked)
        overlay.detector(view);
      if (!view.side) overlay.selection(view, segments, dots);
      if (view.axes)
        overlay.axes(view);
      else
        overlay.compass(view);
    }
    const {inner, box, axes, side} = this.views[0];
    const [left, top, bottom] = axes && !side ? [inner.left, inner.top, inner.top + inner.height] : [0, 0, box.height];
    overlay.caption(detector.name, this.subtitle(), left + 16, top + 20);
    overlay.legend(this.legend, left + 16, bottom - 16);
  }

  /** Draws the part `from` to `to` of the event, as faintly as suits a picture of the share `total` of it. */
  drawEvent(view, from, to, total) {
    const part = ([first, end]) => [from, to].map((share) => first + Math.round(share * (end - first)));
    const [dots, tracks] = [this.dots, this.rangeIn(this.scene.tracks.firstOfEvent)].map(
        ([first, end]) => (end - first) * total * this.shownShare);
    const span = view.scale * view.radius;
    const pixelsPerDot = span ** 2 / Math.max(dots, 1);
    const size = clamp(Math.min(view.scale * detector.modules[0].pad_height[0] * 0.7, Math.sqrt(pixelsPerDot)),
                       dots > 3e4 ? 1 : 2.2, 8);
    const common = {now: this.now, clip: content.continuous};
    this.renderer.draw(this.dotLayer, view, part(this.dots),
                       {...common, size, opacity: clamp(0.5 * pixelsPerDot, 0.02, 0.95)});
    const pixelsPerTrack = span / Math.max(tracks, 1);
    const line = {size: tracks > 300 ? 1 : 1.5, opacity: clamp(3 * pixelsPerTrack, 0.03, 0.95)};
    this.renderer.draw(this.segmentLayer, view, part(this.segments), {...common, ...line});
  }

  /** Roughly, the share of the tracks that the cuts and the time let through. */
  get shownShare() {
    const [first, last] = this.scene.times;
    const inTime = content.continuous ?
        Math.min(1, detector.driftLength / ((last - first) * detector.cmPerBin - detector.driftLength)) :
        1;
    return Math.abs(inTime) * this.passingShare;
  }

  resize() {
    const {clientWidth: width, clientHeight: height} = byId("stage");
    for (const canvas of [byId("picture"), byId("overlay")]) {
      const wanted = {width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio)};
      if (canvas.width !== wanted.width || canvas.height !== wanted.height) Object.assign(canvas, wanted);
    }
    arrange(this.views, width, height);
  }

  /** Each frame draws as much as it has time for. While the picture moves that is all; at rest, frames add up. */
  redraw({moving = false, views = this.views} = {}) {
    const unfinished = this.drawn < 1 ? this.stale : [];
    this.stale = this.views.filter((view) => views.includes(view) || unfinished.includes(view));
    Object.assign(this, {moving, drawn: 0});
    delete document.body.dataset.ready;
    clearTimeout(this.restTimer);
    this.drawing ??= this.drawFrames();
  }

  async drawFrames() {
    await nextFrame();
    do {
      const [began, isTimed] = [performance.now(), this.drawn === 0];
      const isPart = this.drawFrame();
      await this.renderer.finished();
      const speedUp = clamp(millisecondsPerFrame / (performance.now() - began), 0.4, isPart ? 2 : 1);
      if (isTimed && !this.showsPads) this.itemsPerFrame = Math.max(fewestItemsPerFrame, this.itemsPerFrame * speedUp);
    } while (this.drawn === 0 || (this.drawn < 1 && !this.moving));
    this.drawing = null;
    if (this.drawn < 1)
      this.restTimer = setTimeout(() => this.redraw({views: []}), millisecondsToRest);
    else
      document.body.dataset.ready = "true";
  }

  /** A segment counts as four items. At rest each frame draws more than all before it. Returns whether any are left. */
  drawFrame() {
    const all = this.showsPads ?
        0 :
        this.stale.length * (this.dots[1] - this.dots[0] + 4 * (this.segments[1] - this.segments[0]));
    const [from, to] = [
      this.drawn, Math.min(1, this.drawn + (this.itemsPerFrame + Math.min(2 * this.drawn * all, mostItemsAtRest)) / all)
    ];
    if (from === 0) {
      this.resize();
      for (const view of this.stale) this.renderer.clear(view, fromHex(themed("paper")));
      this.drawOverlay();
    }
    for (const view of this.stale) {
      if (view.side)
        this.padPlane.draw(view);
      else
        this.drawEvent(view, from, to, this.moving ? to : 1);
    }
    this.drawn = to;
    const hint = this.showsPads ? "Point at a pad; drag and scroll to look closer" :
                                  "Drag to turn, shift-drag to move, scroll to zoom";
    byId("status").textContent =
        to < 1 ? `${this.moving ? "Thinned while moving" : "Drawing"}: ${Math.ceil(100 * to)}% shown` : hint;
    return to < 1;
  }

  async save() {
    this.redraw();
    await this.drawing;
    const {width, height} = byId("picture");
    const canvas = Object.assign(document.createElement("canvas"), {width, height});
    for (const id of ["picture", "overlay"]) canvas.getContext("2d").drawImage(byId(id), 0, 0);
    Object.assign(document.createElement("a"), {href: canvas.toDataURL(), download: "display.png"}).click();
  }
}

let display;

async function showDisplay() {
  document.documentElement.classList.add("dark");
  byId("status").textContent = "Unpacking…";
  for (const part of [content.dots, content.tracks, content.pads]) await unpackAll(part);
  display = new Display();
  display.start();
}

showDisplay().catch((error) => {
  append(byId("notes"), "p", "note", error.message);
  throw error;
});
