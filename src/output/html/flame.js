// SPDX-License-Identifier: GPL-2.0-only
// The flame graph. No tree is kept: each drawing sorts the stacks into the frames wide enough to see.

const ROW_PIXELS = 20;
const NARROWEST_FRAME_PIXELS = 2.5;
const NARROWEST_NAME_PIXELS = 28;
const MODULE_HUES = [26, 205, 145, 345, 52, 178, 95];
const ROOT = -1;

/**
 * @typedef {object} Frame
 * @property {number} func a function's number, or ROOT
 * @property {number} label of its heaviest stack
 * @property {number} heaviest that stack's weight
 * @property {number} weight
 * @property {number[]} stacks emptied once they are sorted into children
 * @property {number} depth
 * @property {Frame | null} parent
 * @property {Frame[]} children those drawn
 * @property {HTMLElement} [box]
 */

/** @param {number} func @param {Frame | null} parent @returns {Frame} */
function newFrame(func, parent) {
	const depth = parent ? parent.depth + 1 : 0;

	return { func, label: func, heaviest: 0, weight: 0, stacks: [], depth, parent, children: [] };
}

/**
 * The functions from below the root down to the frame.
 * @param {Frame} frame
 */
function pathTo(frame) {
	const path = [];

	for (; frame.parent; frame = frame.parent)
		path.push(frame.func);
	return path.reverse();
}

/**
 * The module with most labels, usually the program's own, gets the first hue.
 * @param {Label[]} labels
 */
function huesByModule(labels) {
	/** @type {Map<string, number>} */
	const counts = new Map();

	for (const { module } of labels)
		counts.set(module, (counts.get(module) ?? 0) + 1);
	return new Map([...counts].sort((a, b) => b[1] - a[1]).map(
		([module], rank) => [module, MODULE_HUES[rank % MODULE_HUES.length]]));
}

class Flame {
	/** @param {Model} model */
	constructor(model) {
		this.model = model;
		this.view = byId("flame");
		this.hues = huesByModule(model.labels);
		/** Scratch for `split`: each function's place among the children, plus 1. */
		this.places = new Uint32Array(model.labels.length);
		/** @type {Map<EventTarget | null, Frame>} */
		this.frames = new Map();
		this.root = newFrame(ROOT, null);
		/** The frame that the keys act on. */
		this.current = this.root;
		this.listen();
	}

	listen() {
		this.view.addEventListener("click", event => this.zoomInto(this.frames.get(event.target)));
		this.view.addEventListener("pointerleave", hideTooltip);
		this.view.addEventListener("pointermove", event => {
			const frame = this.frames.get(event.target);

			if (frame)
				showTooltip(event, this.describe(frame));
			else
				hideTooltip();
		});
		this.view.addEventListener("keydown", event => dispatchKey(event, {
			ArrowUp: () => this.moveTo(this.current.parent),
			ArrowDown: () => this.moveTo(this.current.children[0]),
			ArrowLeft: () => this.moveTo(this.neighbour(-1)),
			ArrowRight: () => this.moveTo(this.neighbour(1)),
			Enter: () => this.zoomInto(this.current),
			Escape: this.model.zoom.length ? () => this.zoomInto(this.root) : undefined,
		}));
		byId("unzoom").addEventListener("click", () => this.zoomInto(this.root));
	}

	/** @param {Frame | undefined} frame */
	zoomInto(frame) {
		hideTooltip();
		if (frame)
			this.model.setView(this.model.bottomUp, pathTo(frame));
	}

	/**
	 * The next frame on the current one's row.
	 * @param {number} direction
	 */
	neighbour(direction) {
		const row = [...this.frames.values()].filter(frame => frame.depth === this.current.depth);

		return row[row.indexOf(this.current) + direction];
	}

	/** @param {Frame | null | undefined} frame */
	moveTo(frame) {
		if (!frame)
			return;
		this.setCurrent(frame);
		frame.box?.scrollIntoView({ block: "nearest" });
	}

	/** @param {Frame} frame */
	setCurrent(frame) {
		this.current.box?.classList.remove("current");
		this.current = frame;
		frame.box?.classList.add("current");
		byId("frame-status").textContent = this.describe(frame).filter(Boolean).join("  ·  ");
	}

	goToWidestMatch() {
		const found = [...this.frames.values()].filter(frame => this.model.matches?.functions[frame.func]);

		this.view.focus();
		this.moveTo(found.sort((a, b) => b.weight - a.weight)[0]);
	}

	/** @param {Frame} frame */
	describe(frame) {
		const { figure, labels, summary } = this.model, label = labels[frame.label];

		return [
			label?.name ?? "all",
			`${figure.format(frame.weight)} ${figure.phrase}${summary.estimate ? " (estimate)" : ""}, ` +
				formatPercent(frame.weight, this.root.weight),
			[label?.source, label?.module].filter(Boolean).join(" in "),
		];
	}

	/**
	 * Sorts a frame's stacks by their next function, and returns those, heaviest first.
	 * @param {Frame} frame
	 */
	split(frame) {
		const { stacks: { frames, starts }, functionOf, bottomUp } = this.model;
		const weights = this.model.weights.byStack[this.model.figure.key], places = this.places;
		/** @type {Frame[]} */
		const children = [];

		for (const stack of frame.stacks) {
			if (starts[stack] + frame.depth >= starts[stack + 1])
				continue;

			const label = frames[bottomUp ? starts[stack + 1] - 1 - frame.depth : starts[stack] + frame.depth];
			const func = functionOf[label];

			places[func] ||= children.push(newFrame(func, frame));

			const child = children[places[func] - 1];

			child.stacks.push(stack);
			child.weight += weights[stack];
			if (weights[stack] > child.heaviest) {
				child.heaviest = weights[stack];
				child.label = label;
			}
		}
		for (const child of children)
			places[child.func] = 0;
		frame.stacks = [];
		return children.sort((a, b) => b.weight - a.weight);
	}

	/** @param {Frame} frame @param {number} left @param {number} width of the whole @param {number} pixels */
	addBox(frame, left, width, pixels) {
		const label = this.model.labels[frame.label], box = element("div", "frame");
		const outer = !label || frame.depth < this.model.zoom.length;

		if (width * pixels >= NARROWEST_NAME_PIXELS)
			box.textContent = label?.name ?? "all";
		box.classList.toggle("outer", outer);
		box.classList.toggle("unnamed", Boolean(label?.unnamed));
		box.classList.toggle("match", Boolean(this.model.matches?.functions[frame.func]));

		const variation = Math.imul(frame.func + 1, 0x9e3779b1) >>> 24;
		const hue = (this.hues.get(label?.module) ?? 0) + variation % 19 - 9;

		box.style.cssText = `left:${100 * left}%;width:${100 * width}%;top:${frame.depth * ROW_PIXELS}px;` +
			`--hue:${hue};--shade:${variation % 7}%`;
		frame.box = box;
		this.frames.set(box, frame);
	}

	/**
	 * Draws the frames above the one zoomed into, and returns that or its nearest with any weight.
	 * @param {number} pixels
	 */
	descend(pixels) {
		let frame = this.root;

		for (const func of this.model.zoom) {
			const stacks = frame.stacks, child = this.split(frame).find(child => child.func === func);

			if (!child) {
				frame.stacks = stacks;
				break;
			}
			this.addBox(frame, 0, 1, pixels);
			frame.children = [child];
			frame = child;
		}
		this.model.zoom = pathTo(frame);
		return frame;
	}

	/**
	 * Row by row, from left to right. Returns the number of rows.
	 * @param {Frame} top @param {number} pixels
	 */
	spread(top, pixels) {
		const queue = [{ frame: top, left: 0 }];

		for (const { frame, left } of queue) {
			let next = left;

			this.addBox(frame, left, top.weight ? frame.weight / top.weight : 1, pixels);
			frame.children = this.split(frame).filter(
				child => child.weight / top.weight * pixels >= NARROWEST_FRAME_PIXELS);
			for (const child of frame.children) {
				queue.push({ frame: child, left: next });
				next += child.weight / top.weight;
			}
		}
		return queue[queue.length - 1].frame.depth + 1;
	}

	draw() {
		const { figure, weights, matches } = this.model, pixels = this.view.clientWidth;
		const sheet = element("div", matches ? "searching" : "");
		let matched = 0;

		this.frames.clear();
		this.root = newFrame(ROOT, null);
		this.root.weight = weights.totals[figure.key];
		weights.byStack[figure.key].forEach((weight, stack) => {
			if (weight > 0)
				this.root.stacks.push(stack);
			matched += matches?.stacks[stack] ? weight : 0;
		});

		const top = this.descend(pixels);

		sheet.style.height = `${this.spread(top, pixels) * ROW_PIXELS}px`;
		for (const frame of this.frames.values())
			sheet.append(frame.box ?? "");
		this.view.replaceChildren(this.root.weight ? sheet :
			element("p", "nothing", `Nothing here: ${figure.format(0)} ${figure.phrase}.`));
		this.view.scrollTop = (top.depth - 3) * ROW_PIXELS;
		this.setCurrent(top);
		byId("unzoom").hidden = top === this.root;
		byId("matched").textContent = matches ?
			`${figure.format(matched)} matched, ${formatPercent(matched, this.root.weight)}` : "";
	}
}
