// Uses the page as a reader would, and leaves what it saw in the title.
{
  const all = selector => [...document.querySelectorAll(selector)];
  const functions = () => all('#rows tr').map(row => row.children[3].textContent);
  const click = (selector, text) => all(selector).find(node => node.textContent.includes(text)).click();
  const search = text => {
    const box = document.querySelector('#search');
    box.value = text;
    box.dispatchEvent(new Event('input', { bubbles: true }));
  };
  const drawn = () => ({
    badge: document.querySelector('#finding .badge').textContent,
    pairs: all('#picture .arrow').length,
    arrows: all('#listing .arrow').length,
    marks: all('#listing mark').map(mark => mark.textContent),
  });
  const seen = {};

  click('th button', 'Function');
  seen.ascending = functions();
  click('th button', 'Function');
  seen.descending = functions();
  click('#verdicts button', 'could not prove');
  seen.unknown = functions();
  click('#rows tr', 'count');
  seen.doubt = drawn();
  click('#verdicts button', 'could not prove');
  search('ECHO');
  seen.found = functions();
  click('#rows tr', 'echo');
  seen.dependence = drawn();
  search('');
  all('#fixable')[0].click();
  seen.fixable = functions();
  click('#listing .margin button', 'conditional');
  seen.fix = drawn();

  seen.input = document.querySelector('#input').textContent;
  seen.source = all('#listing code').map(line => line.textContent).join('\n');
  seen.injected = all('img').length + Number('injected' in window);
  document.title = encodeURIComponent(JSON.stringify(seen));
}
