// The data, and the helpers that build elements. Strings only ever become text nodes or attributes.
'use strict';

const byId = id => document.getElementById(id);
const { report, sources } = JSON.parse(byId('data').textContent);
const tallies = Object.fromEntries(report.summary.verdicts.map(tally => [tally.verdict, tally]));
const SIGNS = { parallel: '✓', reduction: 'Σ', conditional: 'if', unknown: '?', carried: '✕' };

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const counted = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

function badge(verdict) {
  const { title, meaning } = tallies[verdict];
  return html('span', { class: `badge ${verdict}`, title: meaning }, html('b', {}, SIGNS[verdict]), title);
}

/** A curve that bends towards `via`, and has a head at `to`. */
function arrow(from, via, to, kind) {
  const angle = Math.atan2(to.y - via.y, to.x - via.x);
  const barb = turn => `${to.x - 8 * Math.cos(angle + turn)},${to.y - 8 * Math.sin(angle + turn)}`;
  return svg('g', { class: `arrow ${kind}` },
    svg('path', { d: `M${from.x},${from.y} Q${via.x},${via.y} ${to.x},${to.y}` }),
    svg('polygon', { points: `${to.x},${to.y} ${barb(0.4)} ${barb(-0.4)}` }));
}
