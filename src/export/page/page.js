// Ties the parts together.

const NO_SAMPLES = {
    name: 'events',
    weight: 0,
    samples: 0,
    entries: '',
    stretches: ''
};

class Page {
    constructor(profile) {
        this.profile = profile;
        this.inverted = false;
        this.matches = null;
        const choose = id => this.choose(id);
        this.flame = new FlameGraph(choose);
        this.table = new FunctionTable(choose);
        this.timeline = new Timeline(profile, filter => this.select(filter));

        document.title = `${profile.title} \u2013 pevkit`;
        byId('title').textContent = byId('title').title = profile.title;
        byId('notices').append(...profile.notices.map(text => element('li', '', text)));
        byId('event').append(...profile.events.map(event => new Option(event.name)));
        const samples = profile.events.map(event => event.hasStates ? Infinity : event.samples);
        byId('event').selectedIndex = samples.indexOf(Math.max(...samples));
        byId('event').hidden = profile.events.length < 2;
        document.documentElement.classList.toggle(
            'dark', matchMedia('(prefers-color-scheme: dark)').matches);
        this.listen();
        this.showEvent();
    }

    listen() {
        byId('event').addEventListener('change', () => this.showEvent());
        byId('search').addEventListener('input', () => this.search());
        byId('invert').addEventListener('click', () => {
            byId('invert').ariaPressed = this.inverted = !this.inverted;
            this.flame.show(this.selection, this.inverted);
        });
        byId('theme').addEventListener('click', () => {
            document.documentElement.classList.toggle('dark');
            this.redraw();
        });
        addEventListener('resize', () => this.redraw());
        byId('search').addEventListener('keydown', event => event.stopPropagation());
        onKeys(document, {'/': () => byId('search').focus(), i: () => byId('invert').click()});
    }

    redraw() {
        this.timeline.draw();
        this.flame.layOut();
        this.flame.point(null);
    }

    showEvent() {
        const event = this.event =
            new EventData(this.profile.events[byId('event').selectedIndex] ?? NO_SAMPLES);
        const count = (number, noun) =>
            `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;
        const subject = event.hasStates ? 'wall time' : event.name;
        byId('summary').textContent = [
            event.describe(event.weight) + (event.isTime ? ` of ${subject}` : ''),
            count(event.samples, 'sample'),
            count(new Set(event.threads).size, 'thread'),
            event.cutSamples && count(event.cutSamples, 'cut stack'),
            this.profile.lost && count(this.profile.lost, 'lost record'),
            this.profile.throttles && count(this.profile.throttles, 'throttle'),
            this.profile.notices.length && `${count(this.profile.notices.length, 'note')} below`,
        ].filter(Boolean).join(' \u00b7 ');
        this.timeline.show(event);
    }

    select(filter) {
        this.selection = new Selection(this.profile, this.event, filter);
        this.flame.show(this.selection, this.inverted);
        this.search();
    }

    search() {
        const wanted = byId('search').value.trim().toLowerCase();
        this.matches = wanted ?
            Uint8Array.from(this.profile.names, name => name.toLowerCase().includes(wanted)) :
            null;
        byId('matched').textContent = wanted &&
            `Matches are in ${this.selection.percent(this.selection.weightThrough(this.matches))}`;
        this.flame.matches = this.matches;
        this.flame.draw();
        this.table.show(this.selection, this.matches);
    }

    choose(id) {
        this.table.choose(id);
        this.flame.chosen = id;
        this.flame.draw();
    }
}

new Page(new Profile(JSON.parse(byId('profile').textContent)));
