// Shows the source around a loop, with verdicts in the margin and an arrow for a proved dependence.

/** How many of a file's lines are laid out on each side of the chosen loop. */
const REACH = 500;
/** If a mark is further from the loop than this, all marks are shown together in a second pane. */
const NEAR = 60;

const loopsAt = new Map();
for (const loop of report.loops.filter(loop => loop.location)) {
  const key = `${loop.file}:${loop.location.line}`;
  loopsAt.set(key, [...(loopsAt.get(key) ?? []), loop]);
}

/** A line's text, cut wherever a mark starts or ends. */
function markedText(text, marks) {
  const edges = marks.flatMap(({ location }) => [location.span.start, location.span.end]);
  const cuts = [...new Set([0, text.length, ...edges])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const start = cuts[index];
    const over = marks.filter(({ location }) => location.span.start <= start && end <= location.span.end);
    const piece = text.slice(start, end);
    const title = over.map(mark => mark.label).join('; ');
    return over.length ? html('mark', { class: over.map(mark => mark.role).join(' '), title }, piece) : piece;
  });
}

/** The marks' labels from left to right, starting under the first. */
function labels(text, marks) {
  const ordered = [...marks].sort((a, b) => a.location.span.start - b.location.span.start);
  const indent = text.slice(0, ordered[0].location.span.start).replace(/\S/g, ' ');
  return html('div', { class: 'labels' }, html('code', {}, indent),
    ordered.map(mark => html('span', { class: `label ${mark.role}` }, mark.label)));
}

function sourceLine(file, number, chosen, instance) {
  const here = loopsAt.get(`${file}:${number}`) ?? [];
  const marks = instance.marks.filter(({ location }) =>
    location.span && location.file === file && location.line === number);
  const text = sources[file][number];
  const margin = here.map(loop => html('button', { onclick: () => choose(loop) },
    badge(loop === chosen ? instance.verdict : loop.verdict)));
  return html('div', { class: here.includes(chosen) ? 'line chosen' : 'line' },
    html('span', { class: 'margin' }, margin),
    html('span', { class: 'number' }, String(number)),
    html('div', {}, html('code', {}, markedText(text, marks)), marks.length > 0 && labels(text, marks)));
}

function excerpt(file, numbers, chosen, instance) {
  return numbers.flatMap((number, index) => [
    index > 0 && numbers[index - 1] < number - 1 && html('div', { class: 'gap' }, '⋮'),
    sourceLine(file, number, chosen, instance),
  ]);
}

const linesOf = file => Object.keys(sources[file] ?? {}).map(Number);

function showListing(loop, instance) {
  const listing = byId('listing');
  if (!loop.location?.span) {
    const why = loop.location
      ? `The source at ${loop.file}:${loop.location.line} could not be read.`
      : 'This IR has no debug information, so there is no source to show. Compile it with -g.';
    return listing.replaceChildren(html('p', {}, why));
  }
  const all = linesOf(loop.file);
  const start = all.indexOf(loop.location.line);
  const nearby = all.slice(Math.max(0, start - REACH), start + REACH);
  const places = instance.marks.map(mark => mark.location).filter(location => location.span);
  const isFar = ({ file, line }) => file !== loop.file || Math.abs(line - loop.location.line) > NEAR;
  const far = places.some(isFar) ? places : [];
  const apart = [...new Set(far.map(location => location.file))].flatMap(file => {
    const isShown = number => far.some(at => at.file === file && Math.abs(at.line - number) <= 1);
    return [html('h3', {}, file), ...excerpt(file, linesOf(file).filter(isShown), loop, instance)];
  });
  const main = html('div', { class: 'sheet' }, excerpt(loop.file, nearby, loop, instance));
  const scroller = html('div', { class: 'pane' }, main);
  const elsewhere = apart.length > 0 && html('div', { class: 'pane apart' }, html('div', { class: 'sheet' }, apart));
  listing.replaceChildren(scroller, ...(elsewhere ? [elsewhere] : []));
  scroller.scrollTop = main.querySelector('.chosen').offsetTop - scroller.clientHeight / 4;
  if (instance.dependence) listing.querySelectorAll('.sheet').forEach(connect);
}

/** Draws the arrow from the earlier access to the later. */
function connect(sheet) {
  const source = sheet.querySelector('mark.source');
  const sink = sheet.querySelector('mark.sink');
  if (!source || !sink) return;
  const origin = sheet.getBoundingClientRect();
  const [a, b] = [source, sink].map(mark => mark.getBoundingClientRect());
  const point = (box, share, y) => ({ x: box.left + box.width * share - origin.left, y: y - origin.top });
  let from, via, to;
  if (Math.abs(a.top - b.top) < 1) {
    const shares = source === sink ? [0, 1] : [0.5, 0.5];
    [from, to] = [point(a, shares[0], a.bottom), point(b, shares[1], b.bottom)];
    via = { x: (from.x + to.x) / 2, y: from.y + 30 };
    source.closest('.line').classList.add('roomy');
  } else {
    [from, to] = [a, b].map(box => point(box, 0, box.top + box.height / 2));
    via = { x: Math.min(from.x, to.x) - 50, y: (from.y + to.y) / 2 };
  }
  sheet.append(svg('svg', { class: 'overlay' }, arrow(from, via, to, 'example')));
}
