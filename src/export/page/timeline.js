// A lane for each thread. The threads and the span chosen here filter the rest of the page.

const LANE_HEIGHT = 24;
const MOST_LANES = 200;

class Timeline {
    constructor(profile, onChange) {
        this.profile = profile;
        this.onChange = onChange;
        this.canvas = byId('timeline');
        this.span = null;
        this.states = STATES.map(() => true);
        this.followPointer();
        onKeys(this.canvas, {
            ArrowLeft: event => this.nudge(-1, event.shiftKey),
            ArrowRight: event => this.nudge(1, event.shiftKey),
            Escape: () => this.setSpan(null),
        });
        byId('clear').addEventListener('click', () => {
            this.lanes.forEach(lane => lane.chosen = false);
            this.setSpan(null);
            this.canvas.focus();
        });
        byId('axis').append(...[0, 1, 2, 3, 4].map(
            i => element(
                'span', '', i ? describeTime(profile.slotNs * profile.slotCount * i / 4) : '0')));
        byId('states').append(...STATES.map((name, i) => this.stateButton(name, i)));
    }

    stateButton(name, state) {
        const button = element('button', 'state', name);
        button.style.setProperty('--swatch', `var(--${name})`);
        button.ariaPressed = true;
        button.addEventListener('click', () => {
            button.ariaPressed = this.states[state] = !this.states[state];
            this.changed();
        });
        return button;
    }

    followPointer() {
        const {slotCount} = this.profile;
        const slotAt = event =>
            clamp(Math.round(event.offsetX / this.canvas.clientWidth * slotCount), 0, slotCount);
        let anchor = null;
        const spanTo = slot => slot === anchor ? null : [anchor, slot].sort((a, b) => a - b);
        this.canvas.addEventListener('pointerdown', event => {
            anchor = slotAt(event);
            if (event.isTrusted) this.canvas.setPointerCapture(event.pointerId);
        });
        this.canvas.addEventListener('pointermove', event => {
            if (anchor === null) return;
            this.span = spanTo(slotAt(event));
            this.draw();
        });
        this.canvas.addEventListener('pointerup', event => {
            if (anchor !== null) this.setSpan(spanTo(slotAt(event)));
            anchor = null;
        });
        this.canvas.addEventListener('pointercancel', () => {
            anchor = null;
            this.changed();
        });
    }

    nudge(direction, resize) {
        const {slotCount} = this.profile;
        const step = Math.ceil(slotCount / 20);
        if (!this.span) return this.setSpan([0, Math.min(2 * step, slotCount)]);
        const [from, to] = this.span;
        const shift = clamp(direction * step, resize ? from + 1 - to : -from, slotCount - to);
        this.setSpan([resize ? from : from + shift, to + shift]);
    }

    setSpan(span) {
        this.span = span;
        this.changed();
    }

    // The heaviest threads get a lane each, and the rest share the last one.
    show(event) {
        this.event = event;
        const {threads, slotCount} = this.profile;
        const weights = new Float64Array(threads.length);
        const running = new Float64Array(threads.length);
        event.weightsIn(0, slotCount).forEach((weight, entry) => {
            weights[event.threads[entry]] += weight;
            running[event.threads[entry]] += event.states[entry] === 0 ? weight : 0;
        });
        const order = [...weights.keys()].filter(id => weights[id]);
        order.sort((a, b) => running[b] - running[a] || weights[b] - weights[a]);
        const groups = order.slice(0, MOST_LANES).map(id => [id]);
        if (order.length > MOST_LANES) groups.push(order.slice(MOST_LANES));
        const laneOf = [];
        this.lanes = groups.map(ids => {
            const lane = {ids, chosen: false, loads: STATES.map(() => new Float64Array(slotCount))};
            ids.forEach(id => laneOf[id] = lane);
            lane.button = this.laneButton(lane, ids.reduce((sum, id) => sum + running[id], 0));
            return lane;
        });
        event.entries.forEach((entry, i) => {
            const loads = laneOf[event.threads[entry]]?.loads[event.states[entry]];
            for (let slot = 0; loads && slot < event.slotCounts[i]; slot++)
                loads[event.firstSlots[i] + slot] += event.weights[i];
        });
        byId('thread-names').replaceChildren(...this.lanes.map(lane => lane.button));
        byId('states').hidden = !event.hasStates;
        this.changed();
    }

    laneButton(lane, runningWeight) {
        const [name, id] = lane.ids.length > 1 ? [`${lane.ids.length} more threads`, ''] :
                                                 this.profile.threads[lane.ids[0]];
        const amount = this.event.isTime ? describeTime(runningWeight) : '';
        const button = element(
            'button', '', element('span', 'name', name), element('span', 'id', id),
            element('span', '', amount));
        button.title = `${name} ${id}: ${this.event.describe(runningWeight)}`;
        button.addEventListener('click', () => {
            lane.chosen = !lane.chosen;
            this.changed();
        });
        return button;
    }

    changed() {
        const ids = this.lanes.filter(lane => lane.chosen).flatMap(lane => lane.ids);
        this.lanes.forEach(lane => lane.button.ariaPressed = lane.chosen);
        const facts = [
            ids.length && `${ids.length} thread${ids.length > 1 ? 's' : ''}`,
            this.span?.map(slot => describeTime(slot * this.profile.slotNs)).join(' to '),
        ].filter(Boolean);
        byId('selection').textContent = facts.length ?
            `Showing ${facts.join(', ')}` :
            'Drag to choose a time; click a name to choose threads.';
        byId('clear').hidden = !facts.length;
        this.draw();
        const states = this.event.hasStates ? this.states : [true];
        this.onChange({threads: ids.length ? new Set(ids) : null, states, span: this.span});
    }

    // Columns hold several samples each, so that a steady thread looks steady.
    columnsOf(lane, width) {
        const {slotCount, slotNs} = this.profile;
        const {isTime, hasStates, weight, samples} = this.event;
        const forSamples = isTime && !hasStates ? 6 * weight / samples / slotNs : 1;
        const size =
            Math.ceil(Math.min(Math.max(forSamples, 2 * slotCount / width), slotCount / 20));
        const columns = [];
        for (let from = 0; from < slotCount; from += size) {
            const to = Math.min(from + size, slotCount);
            const mean = loads => loads.subarray(from, to).reduce((a, b) => a + b) / (to - from);
            columns.push({from, to, loads: lane.loads.map(mean)});
        }
        return columns;
    }

    draw() {
        const context = prepareCanvas(this.canvas, Math.max(this.lanes.length, 1) * LANE_HEIGHT);
        const width = this.canvas.clientWidth;
        const xOf = slot => Math.round(slot / this.profile.slotCount * width);
        if (this.lanes[0]?.width !== width)
            this.lanes.forEach(
                lane => Object.assign(lane, {width, columns: this.columnsOf(lane, width)}));
        const sumOf = column => column.loads[0] + column.loads[1] + column.loads[2];
        const peakOf = lane => Math.max(...lane.columns.map(sumOf));
        const full = this.event.isTime ? this.profile.slotNs : Math.max(...this.lanes.map(peakOf));
        const colours = STATES.map(themeValue);
        const anyChosen = this.lanes.some(lane => lane.chosen);
        const background = themeValue('page');
        this.lanes.forEach((lane, place) => {
            context.globalAlpha = anyChosen && !lane.chosen ? 0.3 : 1;
            context.fillStyle = background;
            context.fillRect(0, place * LANE_HEIGHT + 2, width, LANE_HEIGHT - 4);
            for (const column of lane.columns) {
                let bottom = (place + 1) * LANE_HEIGHT - 2;
                const scale = (LANE_HEIGHT - 4) / Math.max(full, sumOf(column));
                column.loads.forEach((load, state) => {
                    if (!load) return;
                    context.fillStyle = colours[state];
                    context.fillRect(
                        xOf(column.from), bottom -= load * scale, xOf(column.to) - xOf(column.from),
                        load * scale);
                });
            }
        });
        if (!this.span) return;
        context.globalAlpha = 0.7;
        context.fillStyle = themeValue('panel');
        context.fillRect(0, 0, xOf(this.span[0]), this.canvas.clientHeight);
        context.fillRect(xOf(this.span[1]), 0, width, this.canvas.clientHeight);
        context.globalAlpha = 1;
        context.fillStyle = themeValue('accent');
        this.span.forEach(slot => context.fillRect(xOf(slot) - 1, 0, 2, this.canvas.clientHeight));
    }
}
