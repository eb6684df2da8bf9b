// Says what was found of one loop.

function placeOf(loop) {
  return loop.location ? `${loop.file}:${loop.location.line}` : `${loop.file}, block ${loop.header}`;
}

function some(names) {
  return names.slice(0, 2).join(', ') + (names.length > 2 ? ` and ${names.length - 2} more` : '');
}

/** Sets what a message quotes as code. */
function prose(message) {
  return message.split(/(?<!\w)'([^']+)'/).map((piece, index) => (index % 2 ? html('code', {}, piece) : piece));
}

function instanceChoice(loop, shown) {
  if (loop.instances.length === 1) {
    const isInlined = shown.functions[0] !== loop.function;
    return isInlined && html('p', { class: 'aside' }, `As inlined into ${some(shown.functions)}.`);
  }
  const options = loop.instances.map(({ verdict, functions, units }) =>
    html('option', {}, `${tallies[verdict].title}: in ${some(functions)} (${some(units.map(baseName))})`));
  const onchange = event => showDetail(loop, loop.instances[event.target.selectedIndex]);
  const select = html('select', { id: 'instance', onchange }, options);
  select.selectedIndex = loop.instances.indexOf(shown);
  return html('label', { class: 'aside' }, `Its instances differ in ${options.length} ways: `, select);
}

function planOf({ plan }) {
  const place = ({ line, last_line }) =>
    last_line ? `a block around the loops from line ${line} to line ${last_line}` : `line ${line}`;
  const lines = plan.flatMap(stack => [`// before ${place(stack)}`, ...stack.pragmas]);
  return plan.length > 0 && html('div', { class: 'help', id: 'plan' },
    html('b', {}, '-O3 optimises this nest as these lines would:'), html('pre', {}, lines.join('\n')));
}

const baseName = path => path.slice(path.lastIndexOf('/') + 1);

function showDetail(loop, instance = loop.instances[0]) {
  const { verdict, message, dependence, fixes } = instance;
  byId('finding').replaceChildren(
    html('div', { class: 'words' },
      html('h2', {}, badge(verdict), ' ', html('code', {}, loop.function)),
      html('p', { class: 'aside' }, placeOf(loop), loop.location_is_guessed && ' (a line of the loop; its start is not known)'),
      html('p', { id: 'message' }, verdict === 'parallel' ? 'No iteration depends on another.' : prose(message)),
      verdict === 'unknown' && html('p', { class: 'aside' }, 'No dependence was proved: the loop may well be parallel.'),
      /\biter\d/.test(message) && html('p', { class: 'aside' }, 'iterN is the iteration number, from 0, of the loop at depth N.'),
      fixes.map(fix => html('p', { class: 'help' }, html('b', {}, 'Fix: '), prose(fix.text))),
      planOf(loop),
      instanceChoice(loop, instance)),
    ...(dependence?.pattern ? [picture(dependence.pattern)] : []));
  showListing(loop, instance);
}
