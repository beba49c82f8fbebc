// SPDX-License-Identifier: GPL-2.0-only
// The recording as html.c and html_detail.c write it, and its figures for any range of time.

/**
 * @typedef {Record<FigureKey | "unfreed_blocks", number>} Totals
 * @typedef {"peak_bytes" | "unfreed_bytes" | "allocations" | "bytes" | "temporary"} FigureKey
 *
 * @typedef {object} Summary
 * @property {string} heap
 * @property {boolean} estimate
 * @property {boolean} complete
 * @property {number} duration_ns
 * @property {{pid: number, from_ns: number, to_ns: number, older_than_ns: number}} filter 0 for none
 * @property {number} figure the index of the one to start with
 * @property {boolean} bottom_up
 * @property {Totals} totals
 * @property {number} process_count
 * @property {{pid: number, name: string, totals: Totals}[]} processes the largest
 * @property {string[]} warnings
 * @property {string[]} hints
 * @property {number} interval_ns
 * @property {[number, number, number][]} timeline highest live and resident bytes, and allocations
 *
 * @typedef {object} Detail
 * @property {number} minor_share stacks with less than this of every figure are shortened
 * @property {number} slice_ns
 * @property {[number, number][]} slices the highest live bytes of each, and when
 * @property {[string, string, string, number][]} labels name, source, module, whether unnamed
 * @property {number[]} stacks for each: via label + 1, frames shared with the one before, the
 *   number of other frames, and their labels, outermost first
 * @property {number[][]} cohorts by stack, by size and by lifetime; see slices.h
 *
 * @typedef {{first: number, last: number}} SliceRange both ends included
 * @typedef {{name: string, source: string, module: string, unnamed: boolean, func: number}} Label
 * @typedef {{blocks: number, bytes: number}} Bin
 */

/** @type {{key: FigureKey, title: string, phrase: string, format: (value: number) => string}[]} */
const FIGURES = [
	{ key: "peak_bytes", title: "Peak", phrase: "live at the peak", format: formatBytes },
	{ key: "unfreed_bytes", title: "Unfreed", phrase: "unfreed", format: formatBytes },
	{ key: "allocations", title: "Allocations", phrase: "allocations", format: formatCount },
	{ key: "bytes", title: "Bytes", phrase: "allocated in all", format: formatBytes },
	{ key: "temporary", title: "Temporary", phrase: "temporary allocations", format: formatCount },
];

/** Where a cohort's numbers stand in its row. Rows are in order of subject. */
const COHORT = {
	subjectStep: 0, first: 1, span: 2, allocations: 3, bytes: 4, temporary: 5,
	keptBytes: 6, keptBlocks: 7, netBeyondKept: 8, rise: 9, length: 10,
};

/** Recorded times are no finer than this. */
const MICROSECOND_BIN = 10;

class Stacks {
	/** @param {number[]} coded */
	constructor(coded) {
		const starts = [0];

		for (let at = 0; at < coded.length; at += 3 + coded[at + 2])
			starts.push(starts[starts.length - 1] + coded[at + 1] + coded[at + 2]);
		this.count = starts.length - 1;
		this.starts = Uint32Array.from(starts);
		this.frames = new Uint32Array(starts[this.count]);
		/** The label of the folded function that each site called, or -1. */
		this.via = new Int32Array(this.count);

		for (let stack = 0, at = 0; stack < this.count; stack++) {
			const shared = coded[at + 1];

			this.via[stack] = coded[at] - 1;
			if (shared)
				this.frames.copyWithin(starts[stack], starts[stack - 1], starts[stack - 1] + shared);
			at += 3;
			for (let to = starts[stack] + shared; to < starts[stack + 1]; to++)
				this.frames[to] = coded[at++];
		}
	}

	/**
	 * Its labels, outermost first.
	 * @param {number} stack
	 */
	of(stack) {
		return this.frames.subarray(this.starts[stack], this.starts[stack + 1]);
	}

	/**
	 * The label that names it.
	 * @param {number} stack
	 */
	site(stack) {
		return this.frames[this.starts[stack + 1] - 1];
	}
}

/** The figures of one range of time. */
class Weights {
	/** @param {Detail} detail @param {number} stackCount @param {SliceRange} range */
	constructor(detail, stackCount, range) {
		const column = () => new Float64Array(stackCount);

		this.peakSlice = range.first;
		for (let slice = range.first; slice <= range.last; slice++)
			if (detail.slices[slice][0] > detail.slices[this.peakSlice][0])
				this.peakSlice = slice;
		this.peakNs = detail.slices[this.peakSlice][1];
		this.byStack = {
			peak_bytes: column(), unfreed_bytes: column(), unfreed_blocks: column(),
			allocations: column(), bytes: column(), temporary: column(),
		};
		this.addCohorts(detail.cohorts[0], range);
		this.totals = /** @type {Totals} */ (Object.fromEntries(Object.entries(this.byStack).map(
			([key, values]) => [key, values.reduce((sum, value) => sum + value, 0)])));
		this.sizes = binsWithin(detail.cohorts[1], range, 0);
		this.lifetimes = binsWithin(detail.cohorts[2], range, MICROSECOND_BIN);
	}

	/** @param {number[]} rows @param {SliceRange} range */
	addCohorts(rows, range) {
		const sums = this.byStack;

		for (let at = 0, stack = 0; at < rows.length; at += COHORT.length) {
			const first = rows[at + COHORT.first], last = first + rows[at + COHORT.span];

			stack += rows[at + COHORT.subjectStep];
			if (last < this.peakSlice)
				sums.peak_bytes[stack] += rows[at + COHORT.keptBytes] + rows[at + COHORT.netBeyondKept];
			else if (last === this.peakSlice)
				sums.peak_bytes[stack] += rows[at + COHORT.rise];
			if (first < range.first || last > range.last)
				continue;
			sums.allocations[stack] += rows[at + COHORT.allocations];
			sums.bytes[stack] += rows[at + COHORT.bytes];
			sums.temporary[stack] += rows[at + COHORT.temporary];
			sums.unfreed_bytes[stack] += rows[at + COHORT.keptBytes];
			sums.unfreed_blocks[stack] += rows[at + COHORT.keptBlocks];
		}
	}
}

/**
 * Bin N holds what is above 2^(N-1), up to 2^N.
 * @param {number[]} rows @param {SliceRange} range @param {number} lowest takes those below it
 */
function binsWithin(rows, range, lowest) {
	/** @type {Bin[]} */
	const bins = Array.from({ length: 65 }, () => ({ blocks: 0, bytes: 0 }));

	for (let at = 0, bin = 0; at < rows.length; at += COHORT.length) {
		const first = rows[at + COHORT.first];

		bin += rows[at + COHORT.subjectStep];
		if (first >= range.first && first + rows[at + COHORT.span] <= range.last) {
			bins[Math.max(bin, lowest)].blocks += rows[at + COHORT.allocations];
			bins[Math.max(bin, lowest)].bytes += rows[at + COHORT.bytes];
		}
	}
	return bins;
}

/**
 * Text in any letter case, or a regular expression between slashes.
 * @param {string} query
 */
function matcherFor(query) {
	const lowered = query.toLowerCase();

	try {
		const pattern = /^\/.+\/$/.test(query) && new RegExp(query.slice(1, -1));

		if (pattern)
			return (/** @type {string} */ text) => pattern.test(text);
	} catch {
		// Not a regular expression after all.
	}
	return (/** @type {string} */ text) => text.toLowerCase().includes(lowered);
}

/** The recording, and what the reader has chosen to see of it. */
class Model {
	/** @param {Summary} summary @param {Detail} detail */
	constructor(summary, detail) {
		/**
		 * A function's number is that of its first label.
		 * @type {Map<string, number>}
		 */
		const functions = new Map();

		this.summary = summary;
		this.detail = detail;
		/** @type {Label[]} */
		this.labels = detail.labels.map(([name, source, module, unnamed], index) => {
			const func = functions.get(name) ?? index;

			functions.set(name, func);
			return { name, source, module, unnamed: Boolean(unnamed), func };
		});
		this.functionOf = Uint32Array.from(this.labels, label => label.func);
		this.stacks = new Stacks(detail.stacks);
		this.figure = FIGURES[summary.figure];
		this.bottomUp = summary.bottom_up;
		/**
		 * The functions from the flame graph's root to the frame zoomed into.
		 * @type {number[]}
		 */
		this.zoom = [];
		/** @type {SliceRange | null} */
		this.range = null;
		this.weights = this.weigh();
		/**
		 * Flags for what the search has found.
		 * @type {{functions: Uint8Array, stacks: Uint8Array} | null}
		 */
		this.matches = null;
		/** @type {(() => void)[]} */
		this.listeners = [];
	}

	weigh() {
		return new Weights(this.detail, this.stacks.count,
			this.range ?? { first: 0, last: this.detail.slices.length - 1 });
	}

	changed() {
		this.listeners.forEach(listener => listener());
	}

	/** @param {SliceRange | null} range */
	setRange(range) {
		this.range = range;
		this.weights = this.weigh();
		this.changed();
	}

	/** @param {typeof FIGURES[0]} figure */
	setFigure(figure) {
		this.figure = figure;
		this.changed();
	}

	/** @param {boolean} bottomUp @param {number[]} zoom */
	setView(bottomUp, zoom) {
		this.bottomUp = bottomUp;
		this.zoom = zoom;
		this.changed();
	}

	/** @param {string} query */
	setSearch(query) {
		this.matches = query ? this.find(matcherFor(query)) : null;
		this.changed();
	}

	/** @param {(text: string) => boolean} matches */
	find(matches) {
		const functions = new Uint8Array(this.labels.length), stacks = new Uint8Array(this.stacks.count);
		const { frames, starts } = this.stacks;

		for (const label of this.labels)
			if (matches(label.name) || matches(label.source) || matches(label.module))
				functions[label.func] = 1;
		for (let stack = 0; stack < stacks.length; stack++)
			for (let at = starts[stack]; at < starts[stack + 1] && !stacks[stack]; at++)
				stacks[stack] = functions[this.functionOf[frames[at]]];
		return { functions, stacks };
	}
}
