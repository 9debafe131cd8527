// Draws the flame graph, and follows the pointer and the keys over it.

const ROW_HEIGHT = 18;
const NARROWEST_BOX = 0.75;

class FlameGraph {
    constructor(onChoose) {
        this.canvas = byId('flame');
        this.scroller = byId('flame-scroller');
        this.onChoose = onChoose;
        this.matches = null;
        this.chosen = NONE;
        this.scroller.addEventListener('scroll', () => this.draw());
        this.canvas.addEventListener('mousemove', event => this.point(this.boxAt(event)));
        this.canvas.addEventListener('mouseleave', () => this.point(null));
        this.canvas.addEventListener('click', event => this.zoomTo(this.boxAt(event)));
        this.canvas.addEventListener('focus', () => this.point(this.cursor ?? this.zoom));
        byId('unzoom').addEventListener('click', () => {
            this.zoomTo(this.tree.root);
            this.canvas.focus();
        });
        onKeys(this.canvas, {
            ArrowUp: () => this.move(box => box.parent),
            ArrowDown: () =>
                this.move(box => this.rows[box.depth + 1]?.find(b => b.parent === box)),
            ArrowLeft: () => this.move(box => this.beside(box, -1)),
            ArrowRight: () => this.move(box => this.beside(box, 1)),
            Enter: () => this.zoomTo(this.cursor),
            Escape: () => this.zoomTo(this.tree.root),
        });
    }

    show(selection, inverted) {
        const earlier = this.tree?.inverted === inverted ? this.zoom : null;
        this.tree = new FlameTree(selection, inverted);
        this.zoom = earlier ? this.tree.counterpartOf(earlier) : this.tree.root;
        this.layOut();
        this.point(null);
        if (!earlier) this.scrollPastTrunk();
    }

    // Start-up code that nearly every stack shares would otherwise fill the view.
    scrollPastTrunk() {
        const isTrunk = row => row[0].weight > 0.9 * this.zoom.weight;
        const trunk = this.rows.findLastIndex(isTrunk);
        this.scroller.scrollTop = trunk > 8 ? (trunk - 4) * ROW_HEIGHT : 0;
    }

    zoomTo(box) {
        if (!box) return;
        this.zoom = box;
        this.layOut();
        this.move(() => box);
        if (box.parent) this.onChoose(box.id);
    }

    layOut() {
        this.scale = this.canvas.clientWidth / (this.zoom.weight || 1);
        this.rows = [];
        for (let box = this.zoom; box; box = box.parent) this.rows[box.depth] = [box];
        const isWide = box => box.weight * this.scale >= NARROWEST_BOX;
        for (;;) {
            const row = this.rows.at(-1).flatMap(box => this.tree.childrenOf(box).filter(isWide));
            if (!row.length) break;
            this.rows.push(row);
        }
        byId('flame-space').style.height = `${this.rows.length * ROW_HEIGHT}px`;
        byId('unzoom').hidden = !this.zoom.parent;
    }

    extentOf(box) {
        if (box.depth <= this.zoom.depth) return [0, this.canvas.clientWidth];
        return [(box.offset - this.zoom.offset) * this.scale, box.weight * this.scale];
    }

    boxAt(event) {
        const row = this.rows[Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
        return row?.find(box => {
            const [left, width] = this.extentOf(box);
            return event.offsetX >= left && event.offsetX < left + width;
        });
    }

    beside(box, step) {
        const row = this.rows[box.depth];
        return row[row.indexOf(box) + step];
    }

    move(find) {
        const from = this.cursor ?? this.zoom;
        const box = find(from) ?? from;
        const top = box.depth * ROW_HEIGHT;
        const least = top + ROW_HEIGHT - this.scroller.clientHeight;
        this.scroller.scrollTop = clamp(this.scroller.scrollTop, least, top);
        this.point(box);
    }

    nameOf(box) {
        return box.parent ? this.tree.selection.profile.names[box.id] : 'all';
    }

    point(box) {
        this.cursor = box;
        this.draw();
        if (!box) {
            byId('frame').replaceChildren(
                'Click a frame to zoom. With the keyboard: arrows, Enter and Escape.');
            return;
        }
        const {selection} = this.tree;
        const states = this.tree.statesOf(box).map(
            (weight, i) => weight && `${STATES[i]} ${selection.event.describe(weight)}`);
        const facts = [
            selection.percent(box.weight), selection.event.describe(box.weight), ...states,
            box.parent && selection.profile.moduleOf(box.id)
        ].filter(Boolean);
        byId('frame').replaceChildren(
            `${facts.join(' \u00b7 ')} \u00b7 `, element('b', '', this.nameOf(box)));
    }

    colourOf(box, theme) {
        const {profile, event} = this.tree.selection;
        if (this.matches?.[box.id]) return theme.match;
        const kind = box.parent ? profile.kinds[box.id] : KIND.remark;
        // A module keeps its hue, and its functions differ just enough to be told apart.
        const jitter = (Math.imul(box.id + 1, 0x9e3779b1) >>> 24) / 255;
        let hue = kind === KIND.kernel ? 165 : profile.moduleHues[profile.functionModules[box.id]];
        if (event.hasStates && box.parent) {
            const states = this.tree.statesOf(box);
            hue = [26, 318, 212][states.indexOf(Math.max(...states))];
        } else if (kind === KIND.remark) {
            return theme.remark;
        }
        const saturation = theme['frame-saturation'] * (hue > 100 ? 0.65 : 1);
        const lightness = Number(theme['frame-lightness']) + 8 * (jitter - 0.5);
        return `hsl(${hue + 6 * (jitter - 0.5)} ${saturation}% ${lightness}%)`;
    }

    drawBox(context, box, top, theme) {
        const [left, width] = this.extentOf(box);
        const dimmed = box.depth < this.zoom.depth || (this.matches && !this.matches[box.id]);
        context.globalAlpha = dimmed ? 0.5 : 1;
        context.fillStyle = this.colourOf(box, theme);
        context.fillRect(left, top, width - Math.min(1, width / 4), ROW_HEIGHT - 1);
        context.globalAlpha = 1;
        const room = Math.floor((width - 7) / theme.characterWidth);
        if (room >= 3) {
            const name = shortenName(this.nameOf(box), room);
            context.fillStyle = theme.ink;
            context.fillText(
                name.length > room ? `${name.slice(0, room - 1)}\u2026` : name, left + 4,
                top + 12.5);
        }
        if (box === this.cursor || (box.parent && box.id === this.chosen)) {
            context.strokeStyle = box === this.cursor ? theme.ink : theme.accent;
            context.strokeRect(left + 0.5, top + 0.5, Math.max(width - 2, 0.5), ROW_HEIGHT - 2);
        }
    }

    draw() {
        const height = Math.min(this.rows.length * ROW_HEIGHT, Math.floor(0.48 * innerHeight));
        const context = prepareCanvas(this.canvas, height);
        context.font = '11.5px ui-monospace, monospace';
        const names = ['ink', 'accent', 'match', 'remark', 'frame-lightness', 'frame-saturation'];
        const theme = Object.fromEntries(names.map(name => [name, themeValue(name)]));
        theme.characterWidth = context.measureText('m').width;
        const scrolled = this.scroller.scrollTop;
        const first = Math.floor(scrolled / ROW_HEIGHT);
        for (const row of this.rows.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 1))
            for (const box of row)
                this.drawBox(context, box, box.depth * ROW_HEIGHT - scrolled, theme);
    }
}
