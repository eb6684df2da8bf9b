// The summary, and the table of loops with its sorting and filters.

/** Rows are added this many at a time, so that a large report opens at once. */
const BATCH = 200;

const worst = loop => loop.instances[0];
const byText = new Intl.Collator('en', { numeric: true }).compare;
const byNumber = (a, b) => a - b;
const VERDICTS = Object.keys(tallies);
const COLUMNS = [
  { title: 'Rank', key: loop => loop.rank, order: byNumber, cell: loop => String(loop.rank) },
  { title: 'Verdict', key: loop => VERDICTS.indexOf(loop.verdict), order: byNumber, cell: loop => badge(loop.verdict) },
  { title: 'Place', key: placeOf, order: byText, cell: loop => baseName(placeOf(loop)), hint: placeOf },
  { title: 'Function', key: loop => loop.function, order: byText, cell: loop => loop.function, hint: loop => loop.function },
  {
    title: 'Obstacle',
    key: loop => worst(loop).obstacle ?? '',
    order: byText,
    cell: loop => [worst(loop).fixes.length > 0 && html('span', { class: 'has-fix' }, 'fix'), worst(loop).obstacle],
    hint: loop => worst(loop).message,
  },
];

const view = { column: COLUMNS[0], sign: 1, verdicts: new Set(), loops: [], chosen: null, rows: new Map() };

function isShown(loop, words) {
  const { obstacle, fixes, message } = worst(loop);
  const holders = loop.instances.flatMap(instance => instance.functions);
  const text = [placeOf(loop), loop.function, ...holders, message].join(' ').toLowerCase();
  return (view.verdicts.size === 0 || view.verdicts.has(loop.verdict))
    && ['', obstacle].includes(byId('obstacle').value)
    && (!byId('fixable').checked || fixes.length > 0)
    && words.every(word => text.includes(word));
}

function refresh() {
  const words = byId('search').value.toLowerCase().split(/\s+/);
  const { key, order } = view.column;
  view.loops = report.loops.filter(loop => isShown(loop, words))
    .sort((a, b) => view.sign * order(key(a), key(b)) || a.rank - b.rank);
  COLUMNS.forEach((column, index) => byId('columns').children[index].setAttribute('aria-sort',
    column !== view.column ? 'none' : view.sign > 0 ? 'ascending' : 'descending'));
  byId('shown').textContent = counted(view.loops.length, 'loop');
  view.rows.clear();
  byId('rows').replaceChildren();
  byId('scroller').scrollTop = 0;
  addRows();
}

function addRows() {
  for (const loop of view.loops.slice(view.rows.size, view.rows.size + BATCH)) {
    const cells = COLUMNS.map(({ cell, hint }) => html('td', hint ? { title: hint(loop) } : {}, cell(loop)));
    const row = html('tr', { tabindex: 0, onclick: () => choose(loop), onkeydown: onRowKey }, cells);
    row.classList.toggle('chosen', loop === view.chosen);
    view.rows.set(loop, byId('rows').appendChild(row));
  }
  byId('more').hidden = view.rows.size === view.loops.length;
}

function onRowKey(event) {
  const row = event.currentTarget;
  const next = { Enter: row, ArrowDown: row.nextSibling, ArrowUp: row.previousSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.focus();
  next.click();
}

function choose(loop) {
  view.rows.get(view.chosen)?.classList.remove('chosen');
  view.rows.get(loop)?.classList.add('chosen');
  view.chosen = loop;
  history.replaceState(null, '', `#${encodeURI(placeOf(loop))}`);
  showDetail(loop);
}

function verdictButton({ verdict, loops }) {
  const onclick = event => {
    if (!view.verdicts.delete(verdict)) view.verdicts.add(verdict);
    event.currentTarget.setAttribute('aria-pressed', view.verdicts.has(verdict));
    refresh();
  };
  return html('button', { 'aria-pressed': false, onclick }, badge(verdict), loops.toLocaleString('en'));
}

function columnHead(column) {
  const onclick = () => {
    view.sign = column === view.column ? -view.sign : 1;
    view.column = column;
    refresh();
  };
  return html('th', { scope: 'col' }, html('button', { onclick }, column.title));
}

function showSummary() {
  const { files, loops, hidden, verdicts } = report.summary;
  document.title = `Loops of ${report.input}`;
  byId('input').textContent = report.input;
  byId('totals').textContent = [
    `${counted(loops, 'loop')} from ${counted(files, 'compiled file')}`,
    hidden.in_system_headers && `${hidden.in_system_headers} more in system headers`,
    hidden.by_filters && `${hidden.by_filters} more left out by filters`,
  ].filter(Boolean).join('; ');
  byId('verdicts').append(...verdicts.map(verdictButton));
  byId('notes').append(
    ...report.notes.map(note => html('p', {}, note)),
    ...report.failures.map(({ file, message }) =>
      html('details', {}, html('summary', {}, `Could not be analysed: ${file}`), html('pre', {}, message))));
  const choices = ({ title, obstacles }) => html('optgroup', { label: title },
    obstacles.map(({ obstacle, loops }) => html('option', { value: obstacle }, `${obstacle} (${loops})`)));
  byId('obstacle').append(html('option', { value: '' }, 'Any obstacle'),
    ...verdicts.filter(tally => tally.obstacles.length).map(choices));
}

const linkedLoop = () => report.loops.find(loop => `#${encodeURI(placeOf(loop))}` === location.hash);

showSummary();
byId('columns').append(...COLUMNS.map(columnHead));
byId('filters').oninput = refresh;
byId('more').onclick = addRows;
onhashchange = () => linkedLoop() && choose(linkedLoop());
refresh();
if (view.loops.length) choose(linkedLoop() ?? view.loops[0]);
