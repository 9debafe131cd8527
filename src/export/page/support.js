// Helpers for the document. Names reach it only as text nodes and canvas text, never as markup.

const byId = id => document.getElementById(id);

function element(tag, className, ...contents) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...contents);
    return made;
}

const themeValue = name =>
    getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

function describeTime(nanoseconds) {
    const [unit, size] = [['s', 1e9], ['ms', 1e6], ['\u00b5s', 1e3]].find(
                             ([, size]) => nanoseconds >= 0.9995 * size) ??
        ['ns', 1];
    return `${Number((nanoseconds / size).toPrecision(3)).toLocaleString('en')} ${unit}`;
}

// Sizes a canvas for the screen's density, and returns a blank context in CSS pixels.
function prepareCanvas(canvas, height) {
    canvas.style.height = `${height}px`;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const context = canvas.getContext('2d');
    context.scale(devicePixelRatio, devicePixelRatio);
    return context;
}

// Runs the action named by the key, if there is one.
function onKeys(target, actions) {
    target.addEventListener('keydown', event => {
        if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key))
            return;
        event.preventDefault();
        actions[event.key](event);
    });
}

// A long name loses its template arguments, since a C++ function's own name comes after them.
function shortenName(name, room) {
    if (name.length <= room) return name;
    let short = '';
    let depth = 0;
    for (const piece of name.split(/(operator[<>]+|->|[<>])/)) {
        if (piece === '<' && (depth || /\w$/.test(short.slice(-1))))
            short += depth++ ? '' : '<\u2026';
        else if (piece === '>' && depth)
            short += --depth ? '' : '>';
        else if (!depth)
            short += piece;
    }
    return short;
}
