// What the parts of the page share. Data only ever becomes text nodes, never markup.
"use strict";

function visible(text) {
  const spell = (control) => "\\x" + control.charCodeAt(0).toString(16).padStart(2, "0");
  return String(text).replace(/[\x00-\x1f\x7f-\x9f]/g, spell);
}

// `kind` is "tag.class.class". A child may be a node, a text, a list of children, or nothing.
function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child instanceof Node ? child : visible(child));
  }
  return node;
}

function section(id, ...children) {
  return Object.assign(make("section", children), { id });
}

function button(label, onclick) {
  return Object.assign(make("button", label), { type: "button", onclick });
}

function press(buttons, pressed) {
  for (const each of buttons) each.setAttribute("aria-pressed", each === pressed);
}

function definitions(kind, rows) {
  const present = rows.filter((row) => row && row[1]);
  return make(kind, present.map(([term, text]) => [term && make("dt", term), make("dd", text)]));
}

function swatch(background) {
  const node = make("i");
  node.style.background = background;
  return node;
}

// Each entry is a CSS background and a label.
function legend(entries) {
  const present = entries.filter(Boolean);
  return make("div.legend", present.map(([fill, label]) => make("span", swatch(fill), label)));
}

const grouped = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function errorText(error) {
  if (error === Infinity) return "∞";
  return error >= 0.01 && error < 1000 ? String(+error.toPrecision(2)) : error.toExponential(1);
}

function momentText({ step, replay, in_graph }) {
  const inStep = step ? `step ${step}` : "an unknown step";
  if (!replay) return `in ${inStep}`;
  return `${in_graph ? "in" : "after"} replay ${replay} (${inStep})`;
}

// These three read what column.c writes.
function words(column) {
  const all = [];
  for (const run of column ? column.split(" ") : []) {
    const [word, repeats = 1] = run.split("*");
    for (let i = 0; i < repeats; i++) all.push(word);
  }
  return all;
}

function numbers(column) {
  return words(column).map((word) => Number(word.replace("inf", "Infinity")));
}

function sums(column) {
  let sum = 0;
  return numbers(column).map((change) => (sum += change));
}

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue("--" + name).trim();
}

// Gives a function from a share of 0 to 1 to a colour between the two that are named.
function shades(from, to) {
  const STEPS = 32;
  const [first, last] = [from, to].map((name) =>
    [1, 3, 5].map((at) => parseInt(colour(name).slice(at, at + 2), 16)));
  const all = Array.from({ length: STEPS + 1 }, (_, n) =>
    `rgb(${first.map((part, at) => Math.round(part + ((last[at] - part) * n) / STEPS))})`);
  return (share) => all[Math.round(clamp(share, 0, 1) * STEPS)];
}

// A canvas that `paint(context, width)` fills, again whenever its width or the theme changes.
function picture(description, height, paint) {
  const canvas = make("canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", visible(description));
  canvas.style.height = height + "px";
  canvas.repaint = () => {
    const width = canvas.clientWidth;
    if (!width) return;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px system-ui, sans-serif";
    context.textBaseline = "middle";
    paint(context, width);
  };
  return canvas;
}

function repaintAll() {
  for (const canvas of document.querySelectorAll("canvas")) canvas.repaint();
}

function write(context, text, x, y, align, fill = "faint") {
  context.textAlign = align;
  context.fillStyle = colour(fill);
  context.fillText(text, x, y);
}

// 1, 2 or 5 times a power of ten, and at least 1.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

const tip = Object.assign(make("div"), { id: "tip", hidden: true });

function pointerIn(canvas, event) {
  const box = canvas.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

// `describe(x, y)` gives the lines to show at the pointer, or nothing.
function explainOnHover(canvas, describe) {
  const show = (event) => {
    const lines = describe(...pointerIn(canvas, event));
    tip.hidden = !lines;
    if (!lines) return;
    tip.replaceChildren(...lines.filter(Boolean).map((line) => make("div", line)));
    tip.style.left = "0";
    const below = event.clientY + 16;
    const fits = below + tip.offsetHeight < innerHeight;
    tip.style.top = (fits ? below : event.clientY - tip.offsetHeight - 10) + "px";
    tip.style.left = clamp(event.clientX + 12, 0, innerWidth - tip.offsetWidth - 20) + "px";
  };
  canvas.addEventListener("pointermove", show);
  canvas.addEventListener("pointerdown", show);
  canvas.addEventListener("pointerleave", () => (tip.hidden = true));
}
