// The embedded profile, and its weights under the reader's selection. page_data.h describes the
// data.

const NONE = -1;
const STATES = ['running', 'runnable', 'blocked'];
const USER_HUES = [25, 44, 8, 35, 16];
const KIND = {
    user: 0,
    kernel: 1,
    remark: 2
};

// Splits base64 of unsigned LEB128 numbers into columns of integers, and perhaps one of weights.
function readColumns(base64, integerCount, hasWeights = false) {
    const columnCount = integerCount + hasWeights;
    const bytes = atob(base64);
    let numberCount = 0;
    for (let at = 0; at < bytes.length; at++) numberCount += bytes.charCodeAt(at) < 128;
    const rowCount = numberCount / columnCount;
    const columns = Array.from(
        {length: columnCount},
        (_, i) => new (i < integerCount ? Int32Array : Float64Array)(rowCount));
    for (let row = 0, at = 0; row < rowCount; row++) {
        for (let column = 0; column < columnCount; column++) {
            let value = 0;
            for (let scale = 1, byte = 128; byte >= 128; scale *= 128) {
                byte = bytes.charCodeAt(at++);
                value += (byte & 127) * scale;
            }
            columns[column][row] = value;
        }
    }
    return columns;
}

class Profile {
    constructor(data) {
        Object.assign(this, data);
        const [distances, functions] = readColumns(data.nodes, 2);
        const count = distances.length;
        // One more node is the root, above every outermost frame.
        this.root = count;
        this.parents = new Int32Array(count + 1).fill(NONE);
        this.functions = new Int32Array(count + 1).fill(NONE);
        this.firstChild = new Int32Array(count + 1).fill(NONE);
        this.nextSibling = new Int32Array(count + 1).fill(NONE);
        for (let node = 0; node < count; node++) {
            const parent = distances[node] ? node - distances[node] : this.root;
            this.parents[node] = parent;
            this.functions[node] = functions[node];
            this.nextSibling[node] = this.firstChild[parent];
            this.firstChild[parent] = node;
        }
        this.moduleHues = this.chooseHues();
    }

    // The modules with the most frames get the hues that differ most.
    chooseHues() {
        const frames = this.modules.map(() => 0);
        for (const id of this.functions.subarray(0, this.root))
            frames[this.functionModules[id]] += this.kinds[id] === KIND.user;
        const hues = [];
        [...frames.keys()].sort((a, b) => frames[b] - frames[a]).forEach((module, rank) => {
            hues[module] = USER_HUES[rank % USER_HUES.length];
        });
        return hues;
    }

    moduleOf(id) {
        return this.modules[this.functionModules[id]];
    }

    // Calls enter and leave on each node that has weight, depth first.
    walk(totals, enter, leave) {
        const next = node => {
            while (node !== NONE && !totals[node]) node = this.nextSibling[node];
            return node;
        };
        let node = next(this.firstChild[this.root]);
        while (node !== NONE) {
            enter(node);
            let following = next(this.firstChild[node]);
            for (; following === NONE && node !== this.root; node = this.parents[node]) {
                leave(node);
                following = next(this.nextSibling[node]);
            }
            node = following;
        }
    }
}

// One event's stretches: a stack of a thread, with a weight in each of a run of time slots.
class EventData {
    constructor(data) {
        Object.assign(this, data);
        [this.threads, this.nodes, this.states] = readColumns(data.entries, 3);
        [this.entries, this.firstSlots, this.slotCounts, this.weights] =
            readColumns(data.stretches, 3, true);
    }

    // Each entry's weight in a span of slots.
    weightsIn(from, to) {
        const {entries, firstSlots, slotCounts, weights} = this;
        const sums = new Float64Array(this.nodes.length);
        for (let i = 0; i < entries.length; i++) {
            const slots =
                Math.min(firstSlots[i] + slotCounts[i], to) - Math.max(firstSlots[i], from);
            sums[entries[i]] += Math.max(slots, 0) * weights[i];
        }
        return sums;
    }

    describe(weight) {
        return this.isTime ? describeTime(weight) : `${weight.toLocaleString('en')} ${this.name}`;
    }
}

// What is left of an event once threads, states and a span of time are chosen.
class Selection {
    constructor(profile, event, {threads, states, span}) {
        this.profile = profile;
        this.event = event;
        const size = profile.root + 1;
        this.self = new Float64Array(size);
        this.stateSelves = event.hasStates ? STATES.map(() => new Float64Array(size)) : [];
        event.weightsIn(...span ?? [0, profile.slotCount]).forEach((weight, entry) => {
            if (!states[event.states[entry]] || (threads && !threads.has(event.threads[entry])))
                return;
            this.self[event.nodes[entry]] += weight;
            if (event.hasStates)
                this.stateSelves[event.states[entry]][event.nodes[entry]] += weight;
        });
        this.totals = this.sumUp(this.self);
        this.stateTotals = this.stateSelves.map(selves => this.sumUp(selves));
        this.whole = this.totals[profile.root];
        this.tallyFunctions();
    }

    sumUp(selves) {
        const totals = selves.slice();
        for (let node = this.profile.root - 1; node >= 0; node--)
            totals[this.profile.parents[node]] += totals[node];
        return totals;
    }

    // A stack counts once for a function, however often the function recurs in it.
    tallyFunctions() {
        const {functions, names} = this.profile;
        const depths = new Int32Array(names.length);
        this.functionSelves = new Float64Array(names.length);
        this.functionTotals = new Float64Array(names.length);
        this.profile.walk(this.totals, node => {
            const id = functions[node];
            this.functionSelves[id] += this.self[node];
            if (depths[id]++ === 0) this.functionTotals[id] += this.totals[node];
        }, node => depths[functions[node]]--);
    }

    // The weight of the stacks that hold any of the flagged functions.
    weightThrough(flags) {
        const {functions} = this.profile;
        let weight = 0;
        let depth = 0;
        this.profile.walk(this.totals, node => {
            if (flags[functions[node]] && depth++ === 0) weight += this.totals[node];
        }, node => depth -= flags[functions[node]]);
        return weight;
    }

    // Two maps from a function to the weight of the stacks in which it calls, or is called by,
    // `id`.
    neighbours(id) {
        const {functions, parents} = this.profile;
        const sides = [0, 1].map(() => ({weights: new Map(), depths: new Map()}));
        const count = (side, other, node, step) => {
            const depth = side.depths.get(other) ?? 0;
            side.depths.set(other, depth + step);
            if (depth === 0 && other !== NONE)
                side.weights.set(other, (side.weights.get(other) ?? 0) + this.totals[node]);
        };
        const visit = step => node => {
            if (functions[node] === id) count(sides[0], functions[parents[node]], node, step);
            if (functions[parents[node]] === id) count(sides[1], functions[node], node, step);
        };
        this.profile.walk(this.totals, visit(1), visit(-1));
        return sides.map(side => side.weights);
    }

    percent(weight) {
        const share = this.whole ? 100 * weight / this.whole : 0;
        return share > 0 && share < 0.01 ? '<0.01%' : `${share.toFixed(share < 10 ? 2 : 1)}%`;
    }
}
