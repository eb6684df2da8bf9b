// Draws a corner of the iteration space, with the dependences that were proved there.

const CELL = 34;

/** The iterations to draw along one axis. A long run that no arrow touches becomes null. */
function ticks(pairs, axis) {
  const used = [...new Set(pairs.flat().map(point => point[axis]))].sort((a, b) => a - b);
  let next = 0;
  return used.flatMap(number => {
    const skipped = number - next;
    const between = skipped > 3 ? [null] : Array.from({ length: skipped }, (_, k) => next + k);
    next = number + 1;
    return [...between, number];
  });
}

function picture({ axes, pairs }) {
  if (axes.length === 1) axes = [{ ...axes[0], name: axes[0].name.replace(/^iter\d+$/, 'iteration') }];
  // The inner loop runs across, as a row of an array does.
  const across = axes.length - 1;
  const isGrid = across > 0;
  const columns = ticks(pairs, across);
  const rows = isGrid ? ticks(pairs, 0) : [0];
  const value = (axis, k) => (k === null ? '…' : String(axes[axis].start + k * axes[axis].step));
  const longest = (axis, all) => Math.max(...all.map(k => value(axis, k).length));
  const cell = Math.max(CELL, 8 * longest(across, columns) + 6);
  const names = Math.max(...axes.map(axis => axis.name.length));
  const left = 8 * (names + (isGrid ? longest(0, rows) : 0)) + 38;
  const top = isGrid ? 16 : 40;
  const at = (column, row) => ({ x: left + column * cell, y: top + row * CELL });
  const place = point => at(columns.indexOf(point[across]), isGrid ? rows.indexOf(point[0]) : 0);
  const text = (x, y, content, anchor = 'middle') => svg('text', { x, y, 'text-anchor': anchor }, content);

  const corner = at(columns.length - 1, rows.length - 1);
  const dots = rows.flatMap((row, y) => columns.map((column, x) =>
    row !== null && column !== null && svg('circle', { cx: at(x, y).x, cy: at(x, y).y, r: 3.5 })));
  const labels = [
    text(left - cell / 2, corner.y + 24, `${axes[across].name} =`, 'end'),
    ...columns.map((column, x) => text(at(x, 0).x, corner.y + 24, value(across, column))),
    ...(isGrid ? rows : []).map((row, y) =>
      text(left - 18, at(0, y).y + 4, (y ? '' : `${axes[0].name} = `) + value(0, row), 'end')),
  ];
  const arrows = pairs.map((pair, index) => {
    const [from, to] = pair.map(place);
    const length = Math.hypot(to.x - from.x, to.y - from.y);
    const bend = Math.min(isGrid ? 10 : 56, length / (isGrid ? 8 : 1.8)) / length;
    const via = {
      x: (from.x + to.x) / 2 + bend * (to.y - from.y),
      y: (from.y + to.y) / 2 - bend * (to.x - from.x),
    };
    const short = 5 / Math.hypot(to.x - via.x, to.y - via.y);
    const tip = { x: to.x + short * (via.x - to.x), y: to.y + short * (via.y - to.y) };
    return arrow(from, via, tip, index ? 'repeat' : 'example');
  });
  const caption = pairs.length > 1
    ? 'Dots are iterations. Every arrow is proved; the bold one is the example.'
    : 'Dots are iterations. The arrow is the example; there may be more.';
  return html('figure', { id: 'picture' },
    svg('svg', { width: corner.x + cell / 2 + 4, height: corner.y + 30, role: 'img', 'aria-label': caption },
      arrows.reverse(), dots, labels),
    html('figcaption', {}, caption));
}
