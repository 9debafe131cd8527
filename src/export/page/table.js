// The sortable table of functions, and the callers and callees of the chosen one.

const LONGEST_WHOLE_NAME = 44;
const ROWS_AT_A_TIME = 200;

class FunctionTable {
    constructor(onChoose) {
        this.onChoose = onChoose;
        this.sort = {key: 'self', descending: true};
        this.limit = ROWS_AT_A_TIME;
        this.chosen = NONE;
        this.headings = [...byId('functions').tHead.rows[0].cells];
        for (const heading of this.headings)
            heading.addEventListener('click', () => this.sortBy(heading.dataset.key));
        byId('more').addEventListener('click', () => {
            this.limit *= 2;
            this.fill();
        });
        for (const id of ['functions', 'callers', 'callees']) this.listenTo(byId(id).tBodies[0]);
    }

    listenTo(body) {
        const choose = event => {
            const row = event.target.closest('tr');
            this.onChoose(Number(row.dataset.id));
            if (!row.isConnected) (body.rows[0] ?? byId('functions').tBodies[0].rows[0])?.focus();
        };
        body.addEventListener('click', choose);
        onKeys(body, {
            ArrowUp: event => event.target.previousElementSibling?.focus(),
            ArrowDown: event => event.target.nextElementSibling?.focus(),
            Enter: choose,
        });
    }

    sortBy(key) {
        const isNumber = key === 'self' || key === 'total';
        this.sort = {key, descending: key === this.sort.key ? !this.sort.descending : isNumber};
        this.fill();
    }

    show(selection, matches) {
        this.selection = selection;
        this.matches = matches;
        this.fill();
    }

    shareCell(weight) {
        const cell = element('td', 'share', weight ? this.selection.percent(weight) : '\u2013');
        cell.style.setProperty('--share', weight / this.selection.whole);
        cell.title = this.selection.event.describe(weight);
        return cell;
    }

    // Tab stops at a table's first row, and the arrows go on from there.
    row(id, place, weights) {
        const {profile} = this.selection;
        const name = element('td', 'function', shortenName(profile.names[id], LONGEST_WHOLE_NAME));
        name.title = profile.names[id];
        const row = element(
            'tr', '', ...weights.map(weight => this.shareCell(weight)), name,
            element('td', 'module', profile.moduleOf(id)));
        row.dataset.id = id;
        row.tabIndex = place === 0 ? 0 : -1;
        return row;
    }

    fill() {
        const {profile, functionSelves: selves, functionTotals: totals} = this.selection;
        const valueOf = {
            self: id => selves[id],
            total: id => totals[id],
            name: id => profile.names[id].toLowerCase(),
            module: id => profile.moduleOf(id),
        }[this.sort.key];
        const values = profile.names.map((_, id) => valueOf(id));
        const direction = this.sort.descending ? -1 : 1;
        const ids = [...totals.keys()].filter(id => totals[id] && (this.matches?.[id] ?? true));
        ids.sort(
            (a, b) => direction * ((values[a] > values[b]) - (values[a] < values[b])) ||
                totals[b] - totals[a]);
        byId('functions')
            .tBodies[0]
            .replaceChildren(...ids.slice(0, this.limit)
                                 .map((id, i) => this.row(id, i, [selves[id], totals[id]])));
        for (const heading of this.headings)
            heading.ariaSort = heading.dataset.key !== this.sort.key ? null :
                this.sort.descending                                 ? 'descending' :
                                                                       'ascending';
        byId('more').hidden = ids.length <= this.limit;
        byId('more').textContent =
            `Show more (${(ids.length - this.limit).toLocaleString('en')} left)`;
        this.choose(totals[this.chosen] ? this.chosen : ids[0] ?? NONE);
    }

    choose(id) {
        this.chosen = id;
        for (const row of byId('functions').tBodies[0].rows)
            row.ariaCurrent = Number(row.dataset.id) === id ? 'true' : null;
        byId('chosen').textContent = this.selection.profile.names[id] ?? 'No samples';
        const sides = id === NONE ? [[], []] : this.selection.neighbours(id);
        ['callers', 'callees'].forEach((side, i) => {
            const heaviest = [...sides[i]].sort((a, b) => b[1] - a[1]).slice(0, this.limit);
            byId(side).hidden = !heaviest.length;
            byId(side).tBodies[0].replaceChildren(
                ...heaviest.map(([other, weight], place) => this.row(other, place, [weight])));
        });
    }
}
