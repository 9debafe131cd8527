// Appended to a page: uses it as a reader would, and leaves what it showed in the document.

(() => {
    const get = id => document.getElementById(id);
    const rows =
        id => [...get(id).tBodies[0].rows]
                  .map(row => [...row.cells].slice(0, -1).map(cell => cell.textContent).join(' '))
                  .join('|');
    const press = (target, key, shiftKey = false) =>
        target.dispatchEvent(new KeyboardEvent('keydown', {key, shiftKey, bubbles: true}));
    const pointAt = (type, share) => {
        const {left, top, width} = get('timeline').getBoundingClientRect();
        get('timeline')
            .dispatchEvent(
                new PointerEvent(type, {clientX: left + share * width, clientY: top + 5}));
    };
    const search = text => {
        get('search').value = text;
        get('search').dispatchEvent(new Event('input'));
    };
    const seen = {summary: get('summary').textContent, table: rows('functions')};
    seen.lanes = get('thread-names').textContent;
    seen.callers = rows('callers');

    get('flame').focus();
    ['ArrowDown', 'ArrowDown', 'ArrowRight', 'Enter'].forEach(key => press(get('flame'), key));
    seen.zoomed = `${get('frame').textContent} ${!get('unzoom').hidden}`;
    seen.callees = `${get('chosen').textContent}: ${rows('callees')}`;
    press(get('flame'), 'Escape');
    press(document.body, 'i');
    ['ArrowDown', 'ArrowDown'].forEach(key => press(get('flame'), key));
    seen.inverted = get('frame').textContent;

    search('LEAF');
    seen.search = `${get('matched').textContent}: ${rows('functions')}`;
    search('');
    get('functions').querySelector('[data-key=name] button').click();
    seen.byName = rows('functions');

    pointAt('pointerdown', 0);
    pointAt('pointerup', 0.25);
    seen.firstQuarter = rows('functions');
    get('clear').click();
    press(get('timeline'), 'ArrowRight');
    seen.byKeys = get('selection').textContent;
    get('clear').click();
    get('thread-names').lastChild.click();
    seen.oneThread = rows('functions');

    const background = () => getComputedStyle(document.body).backgroundColor;
    const before = background();
    get('theme').click();
    seen.themeChanges = String(before !== background());
    seen.loaded = String(performance.getEntriesByType('resource').length);
    document.body.replaceChildren(`SEEN${encodeURIComponent(JSON.stringify(seen))}SEEN`);
})();
