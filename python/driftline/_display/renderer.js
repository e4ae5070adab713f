// Dots, segments of tracks and pads, in WebGL 2.
"use strict";

const projectionShader = `#version 300 es
uniform mat3 basis;
uniform vec3 centre;
uniform vec2 viewport;  // in CSS pixels
uniform float scale, perspective, now, size, ratio;
layout(location = 0) in vec4 colour;
out vec4 tint;
out float drift;
out vec4 cell;

// As View.project, in pixels from the middle; and the nearness, which is negative behind the eye.
vec3 project(vec3 point) {
  vec3 seen = (point - centre) * basis;
  float distance = 1.0 - seen.z * perspective;
  return vec3(seen.xy * scale / distance, distance - 0.05);
}
vec3 inGas(vec3 point, vec2 volume) { return project(vec3(point.xy, volume.x - volume.y * (point.z - now))); }
void emit(vec2 pixel, bool shown) {
  tint = colour;
  gl_Position = shown && colour.a > 0.0 ? vec4(2.0 * pixel / viewport, 0, 1) : vec4(2, 2, 2, 1);
}
vec2 corner() { return vec2(gl_VertexID & 1, gl_VertexID >> 1); }
`;

const paintShader = `#version 300 es
precision highp float;
uniform float opacity, size, ratio;
uniform vec2 driftRange;
in vec4 tint;
in float drift;
in vec4 cell;
out vec4 pixel;
void paint(float cover) {
  if (drift < driftRange.x || drift > driftRange.y) discard;
  pixel = vec4(tint.rgb, 1) * tint.a * opacity * clamp(cover, 0.0, 1.0);
}
`;

/** `widths` are those of the attributes after the colour. */
const shapes = {
  dots: {
    widths: [3, 2],
    vertex: `layout(location = 1) in vec3 point;
      layout(location = 2) in vec2 volume;
      void main() {
        vec3 at = inGas(point, volume);
        drift = point.z - now;
        gl_PointSize = size * ratio;
        emit(at.xy, at.z > 0.0);
      }`,
    fragment: "void main() { paint(size < 2.0 ? 1.0 : (0.5 - length(gl_PointCoord - 0.5)) * size * ratio + 0.3); }",
  },
  segments: {
    widths: [3, 3, 2],
    instanced: true,
    vertex: `layout(location = 1) in vec3 from;
      layout(location = 2) in vec3 to;
      layout(location = 3) in vec2 volume;
      void main() {
        vec3 a = inGas(from, volume), b = inGas(to, volume);
        vec2 ahead = normalize(b.xy - a.xy + 1e-6), place = corner();
        drift = mix(from.z, to.z, place.x) - now;
        cell.x = (place.y - 0.5) * (size + 1.0 / ratio);
        emit(mix(a.xy, b.xy, place.x) + vec2(-ahead.y, ahead.x) * cell.x, min(a.z, b.z) > 0.0);
      }`,
    fragment: "void main() { paint((0.5 * size - abs(cell.x)) * ratio + 0.5); }",
  },
  // `size` is the least that a pad is drawn at.
  pads: {
    widths: [2, 2, 2],
    instanced: true,
    vertex: `layout(location = 1) in vec2 middle;
      layout(location = 2) in vec2 along;
      layout(location = 3) in vec2 sides;
      void main() {
        vec2 drawn = max(sides, size / scale), offset = (corner() - 0.5) * drawn;
        drift = 0.0;
        cell = vec4(offset, drawn) * scale * ratio;
        emit(project(vec3(middle + along * offset.x + vec2(-along.y, along.x) * offset.y, 0)).xy, true);
      }`,
    fragment: `void main() {
        vec2 cover = mix(vec2(1), clamp(0.5 * cell.zw - abs(cell.xy), 0.0, 1.0), smoothstep(3.0, 8.0, cell.zw));
        paint(cover.x * cover.y);
      }`,
  },
};

const nextFrame = () => new Promise(requestAnimationFrame);

class Renderer {
  constructor(canvas) {
    // The picture is built up over several frames, so it must last.
    const gl = (this.gl = canvas.getContext("webgl2", { preserveDrawingBuffer: true, antialias: false, alpha: false, depth: false }));
    if (!gl) throw new Error("This page needs WebGL 2, which this browser has switched off or lacks.");
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    this.programs = new Map();
  }

  program(shape) {
    const gl = this.gl;
    if (this.programs.has(shape)) return this.programs.get(shape);
    const program = gl.createProgram();
    for (const [type, source] of [[gl.VERTEX_SHADER, projectionShader + shape.vertex], [gl.FRAGMENT_SHADER, paintShader + shape.fragment]]) {
      const shader = gl.createShader(type);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(`WebGL: ${gl.getProgramInfoLog(program)}`);
    this.programs.set(shape, program);
    return program;
  }

  upload(buffer, values) {
    this.gl.bindBuffer(this.gl.ARRAY_BUFFER, buffer);
    this.gl.bufferData(this.gl.ARRAY_BUFFER, values, this.gl.STATIC_DRAW);
    return buffer;
  }

  /** Items of one shape, which get their colours from `paint`. */
  layer(shape, vertices) {
    return { shape, vertices: this.upload(this.gl.createBuffer(), vertices), colours: this.gl.createBuffer(), inputs: this.gl.createVertexArray() };
  }

  paint(layer, colours) {
    this.upload(layer.colours, colours);
  }

  clear(colour) {
    this.gl.clearColor(...[0, 8, 16].map((shift) => ((colour >> shift) & 255) / 255), 1);
    this.gl.clear(this.gl.COLOR_BUFFER_BIT);
  }

  /** Resolves at the first frame by which all has been drawn. */
  async finished() {
    const gl = this.gl;
    const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl.flush();
    do await nextFrame();
    while (gl.getSyncParameter(fence, gl.SYNC_STATUS) === gl.UNSIGNALED);
    gl.deleteSync(fence);
  }

  /** Instances cannot start at an offset, so the attributes do. */
  bind(layer, first) {
    const gl = this.gl;
    const { widths, instanced } = layer.shape;
    const stride = 4 * widths.reduce((sum, width) => sum + width);
    const attribute = (location, ...layout) => {
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, ...layout);
      gl.vertexAttribDivisor(location, instanced ? 1 : 0);
    };
    gl.bindVertexArray(layer.inputs);
    gl.bindBuffer(gl.ARRAY_BUFFER, layer.colours);
    attribute(0, 4, gl.UNSIGNED_BYTE, true, 4, 4 * first);
    gl.bindBuffer(gl.ARRAY_BUFFER, layer.vertices);
    let offset = stride * first;
    widths.forEach((width, index) => {
      attribute(index + 1, width, gl.FLOAT, false, stride, offset);
      offset += 4 * width;
    });
  }

  draw(layer, view, [first, end], { size, opacity = 1, now = 0, clip = false }) {
    if (end <= first) return;
    const gl = this.gl;
    const program = this.program(layer.shape);
    const at = (name) => gl.getUniformLocation(program, name);
    const ratio = devicePixelRatio;
    const { left, top, width, height } = view.inner;
    gl.viewport(...[left * ratio, gl.canvas.height - (top + height) * ratio, width * ratio, height * ratio].map(Math.round));
    gl.useProgram(program);
    gl.uniformMatrix3fv(at("basis"), false, view.basis.flat());
    gl.uniform3fv(at("centre"), view.centre);
    gl.uniform2f(at("viewport"), width, height);
    gl.uniform2fv(at("driftRange"), clip ? [-1, detector.driftLength + 1] : [-1e30, 1e30]);
    const numbers = { scale: view.scale, perspective: view.perspective, now, size, opacity, ratio };
    for (const [name, value] of Object.entries(numbers)) gl.uniform1f(at(name), value);
    this.bind(layer, first);
    if (layer.shape.instanced) gl.drawArraysInstanced(gl.TRIANGLE_STRIP, 0, 4, end - first);
    else gl.drawArrays(gl.POINTS, 0, end - first);
  }
}
