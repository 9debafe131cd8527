// The boxes of a flame graph. Children are found only for boxes wide enough to show them.

class Box {
    // Top down, `nodes` are the stacks that the box stands for. Inverted, they are the frames that
    // the sampled stacks in `leaves` have reached on their way out.
    constructor(parent, id) {
        this.parent = parent;
        this.id = id;
        this.depth = parent ? parent.depth + 1 : 0;
        this.nodes = [];
        this.leaves = [];
        this.weight = 0;
        this.offset = 0;
        this.children = null;
    }
}

class FlameTree {
    constructor(selection, inverted) {
        this.selection = selection;
        this.inverted = inverted;
        this.root = new Box(null, NONE);
        this.root.weight = selection.whole;
        this.root.nodes.push(selection.profile.root);
    }

    childrenOf(box) {
        if (box.children) return box.children;
        const {functions} = this.selection.profile;
        const byFunction = new Map();
        const add = (node, weight) => {
            let child = byFunction.get(functions[node]);
            if (!child) byFunction.set(functions[node], child = new Box(box, functions[node]));
            child.nodes.push(node);
            child.weight += weight;
            return child;
        };
        if (this.inverted)
            this.addCallers(box, add);
        else
            this.addCallees(box, add);
        box.children = [...byFunction.values()].sort((a, b) => b.weight - a.weight);
        let offset = box.offset;
        for (const child of box.children) {
            child.offset = offset;
            offset += child.weight;
        }
        return box.children;
    }

    addCallees(box, add) {
        const {profile, totals} = this.selection;
        for (const node of box.nodes)
            for (let child = profile.firstChild[node]; child !== NONE;
                 child = profile.nextSibling[child])
                if (totals[child]) add(child, totals[child]);
    }

    addCallers(box, add) {
        const {profile, self} = this.selection;
        if (!box.parent) {
            for (let node = 0; node < profile.root; node++)
                if (self[node]) add(node, self[node]).leaves.push(node);
            return;
        }
        box.leaves.forEach((leaf, i) => {
            const caller = profile.parents[box.nodes[i]];
            if (caller !== profile.root) add(caller, self[leaf]).leaves.push(leaf);
        });
    }

    // The box's weight in each state.
    statesOf(box) {
        const fromLeaves = this.inverted && box.parent;
        const sources = fromLeaves ? this.selection.stateSelves : this.selection.stateTotals;
        const nodes = fromLeaves ? box.leaves : box.nodes;
        box.states ??= sources.map(weights => nodes.reduce((sum, node) => sum + weights[node], 0));
        return box.states;
    }

    // The deepest box here on the path to a box of another tree.
    counterpartOf(other) {
        const path = [];
        for (; other.parent; other = other.parent) path.push(other.id);
        let box = this.root;
        for (const id of path.reverse()) {
            const child = this.childrenOf(box).find(candidate => candidate.id === id);
            if (!child) break;
            box = child;
        }
        return box;
    }
}
