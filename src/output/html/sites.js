// SPDX-License-Identifier: GPL-2.0-only
// The table of sites. A row is one line of code, and opens to the stacks that lead there.

const FIRST_ROWS = 12;
const MORE_ROWS = 50;
const STACKS_AT_A_TIME = 3;
const FIRST_FRAMES = 10;

/** @typedef {{label: number, stacks: number[], totals: Record<FigureKey, number>}} Site */

/** @param {Label} label */
function placeOf(label) {
	return element("span", "faint", label.source || (label.unnamed ? "" : label.module));
}

class SiteTable {
	/** @param {Model} model */
	constructor(model) {
		this.model = model;
		this.table = /** @type {HTMLTableElement} */ (byId("sites"));
		this.limit = FIRST_ROWS;
		this.byName = false;
		this.reversed = false;
		this.figure = model.figure;
		this.largest = 0;
		this.gathered = this.gather();
		/**
		 * The labels of the rows that are open.
		 * @type {Set<number>}
		 */
		this.opened = new Set();
		this.headings = [null, ...FIGURES].map(figure =>
			element("th", "", button("", () => this.sortBy(figure), figure?.title ?? "Site")));
		this.table.createTHead().append(element("tr", "", ...this.headings));
		byId("more-sites").addEventListener("click", () => {
			this.limit += MORE_ROWS;
			this.draw();
		});
	}

	/**
	 * A figure's heading also chooses it for the whole page.
	 * @param {typeof FIGURES[0] | null} figure
	 */
	sortBy(figure) {
		const same = this.byName ? !figure : figure === this.figure;

		this.reversed = same && !this.reversed;
		this.byName = !figure;
		if (figure && figure !== this.figure)
			this.model.setFigure(figure);
		else
			this.draw();
	}

	/** The sites that have figures in the range, counting only stacks that match the search. */
	gather() {
		const { stacks, matches, weights: { byStack } } = this.model;
		/** @type {Map<number, Site>} */
		const sites = new Map();

		for (let stack = 0; stack < stacks.count; stack++) {
			if ((matches && !matches.stacks[stack]) ||
			    !(byStack.allocations[stack] || byStack.peak_bytes[stack] || byStack.unfreed_bytes[stack]))
				continue;

			const label = stacks.site(stack);
			const site = sites.get(label) ?? {
				label, stacks: /** @type {number[]} */ ([]),
				totals: { peak_bytes: 0, unfreed_bytes: 0, allocations: 0, bytes: 0, temporary: 0 },
			};

			if (!site.stacks.length)
				sites.set(label, site);
			site.stacks.push(stack);
		}
		for (const { key } of FIGURES) {
			const weights = byStack[key];

			for (const site of sites.values())
				site.totals[key] = site.stacks.reduce((sum, stack) => sum + weights[stack], 0);
		}
		return { weights: this.model.weights, matches, sites: [...sites.values()] };
	}

	/** @param {Site} a @param {Site} b */
	compare(a, b) {
		const { labels, figure: { key } } = this.model;
		const order = this.byName ? labels[a.label].name.localeCompare(labels[b.label].name) :
			b.totals[key] - a.totals[key] || b.totals.bytes - a.totals.bytes;

		return this.reversed ? -order : order;
	}

	/** @param {Site} site @param {typeof FIGURES[0]} figure */
	cell(site, figure) {
		const value = site.totals[figure.key];
		const cell = element("td", value ? "" : "zero", figure.format(value));
		const total = this.model.weights.totals[figure.key];

		cell.title = `${formatCount(value)}, ${formatPercent(value, total)} of all`;
		if (value && figure === this.figure) {
			cell.className = "ranked";
			cell.style.setProperty("--part", `${100 * value / this.largest}%`);
		}
		return cell;
	}

	/** @param {number} stack @param {Site} site */
	stackView(stack, site) {
		const { labels, stacks, weights, figure } = this.model;
		const weight = weights.byStack[figure.key][stack], via = labels[stacks.via[stack]];
		const items = [...stacks.of(stack)].reverse().map(
			label => element("li", "", labels[label].name, placeOf(labels[label])));
		const list = element("ol", "", ...items.slice(0, FIRST_FRAMES));
		const rest = button("link", () => {
			list.replaceChildren(...items);
			rest.remove();
		}, `Show all ${formatCount(items.length)} frames`);

		return element("div", "stack",
			element("strong", "", `${figure.format(weight)} ${figure.phrase}`),
			element("span", "faint", `${formatPercent(weight, site.totals[figure.key])} of this site` +
				(via ? `, via ${via.name}` : "")),
			list, items.length > FIRST_FRAMES ? rest : "");
	}

	/** @param {Site} site */
	stacksRow(site) {
		const weights = this.model.weights.byStack[this.figure.key];
		const waiting = site.stacks.slice().sort((a, b) => weights[b] - weights[a]);
		const shown = element("div", "");
		const showMore = () => {
			shown.append(...waiting.splice(0, STACKS_AT_A_TIME).map(stack => this.stackView(stack, site)));
			more.textContent = `Show more of ${formatCounted(site.stacks.length, "stack")}`;
			more.hidden = !waiting.length;
		};
		const more = button("link", showMore);
		const cell = element("td", "stacks", shown, more, button("link", () => {
			this.model.setView(true, [this.model.functionOf[site.label]]);
			byId("flame").focus();
		}, "Show its callers in the flame graph"));

		cell.colSpan = this.headings.length;
		showMore();
		return element("tr", "", cell);
	}

	/**
	 * Names the function through which most of the site's figure comes.
	 * @param {Site} site
	 */
	mainCaller(site) {
		const { stacks, labels, functionOf } = this.model, { key } = this.figure;
		const weights = this.model.weights.byStack[key];
		/** @type {Map<number, number>} */
		const callers = new Map();

		for (const stack of site.stacks) {
			const caller = functionOf[stacks.of(stack).at(-2) ?? -1];

			callers.set(caller, (callers.get(caller) ?? 0) + weights[stack]);
		}

		const [caller, weight] = [...callers].reduce((most, next) => next[1] > most[1] ? next : most);
		const share = weight < site.totals[key] ? ` (${formatPercent(weight, site.totals[key])})` : "";

		return labels[caller] ? element("span", "faint", `← ${labels[caller].name}${share}`) : "";
	}

	/** @param {Site} site */
	addRow(site) {
		const label = this.model.labels[site.label], name = element("button", "", label.name);
		const heading = element("td", "", name, placeOf(label), this.mainCaller(site));
		const row = element("tr", "site", heading, ...FIGURES.map(figure => this.cell(site, figure)));
		const showStacks = () => {
			name.setAttribute("aria-expanded", String(this.opened.has(site.label)));
			if (this.opened.has(site.label))
				row.after(this.stacksRow(site));
		};

		heading.title = [label.name, label.source, label.module].filter(Boolean).join("\n");
		row.addEventListener("click", () => {
			if (this.opened.delete(site.label))
				row.nextElementSibling?.remove();
			else
				this.opened.add(site.label);
			showStacks();
		});
		row.addEventListener("keydown", event => dispatchKey(event, {
			ArrowUp: () => this.focusRow(row, -1),
			ArrowDown: () => this.focusRow(row, 1),
		}));
		this.table.tBodies[0].append(row);
		showStacks();
	}

	/** @param {Element | null} from null for before the first @param {number} direction */
	focusRow(from, direction) {
		const rows = [...this.table.querySelectorAll(".site")];

		rows[(from ? rows.indexOf(from) : -1) + direction]?.querySelector("button")?.focus();
	}

	draw() {
		if (this.figure !== this.model.figure) {
			this.figure = this.model.figure;
			this.byName = this.reversed = false;
		}
		if (this.gathered.weights !== this.model.weights || this.gathered.matches !== this.model.matches)
			this.gathered = this.gather();

		const sites = this.gathered.sites.sort((a, b) => this.compare(a, b));

		this.largest = sites.reduce((most, site) => Math.max(most, site.totals[this.figure.key]), 0);
		this.headings.forEach(heading => heading.removeAttribute("aria-sort"));
		this.headings[this.byName ? 0 : 1 + FIGURES.indexOf(this.figure)].setAttribute(
			"aria-sort", this.byName === this.reversed ? "descending" : "ascending");
		this.table.tBodies[0].replaceChildren();
		sites.slice(0, this.limit).forEach(site => this.addRow(site));
		byId("more-sites").hidden = sites.length <= this.limit;
		byId("site-count").textContent = formatCounted(sites.length, "site") +
			(this.model.matches ? " with a stack that matches the search" : "") +
			(sites.length ? "; open one for its stacks" : "");
	}
}
