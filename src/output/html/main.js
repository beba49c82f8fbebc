// SPDX-License-Identifier: GPL-2.0-only
// Loads the data, draws the summary and the histograms, and ties the parts together.

const TYPING_PAUSE_MS = 120;

/** @param {Summary} summary */
function drawFacts(summary) {
	const { filter } = summary;

	byId("facts").textContent = [
		`${summary.heap} heap`,
		formatTime(summary.duration_ns),
		formatCounted(summary.process_count, "process"),
		filter.pid ? `only process ${filter.pid}` : "",
		filter.from_ns ? `only blocks allocated from ${formatTime(filter.from_ns)}` : "",
		filter.to_ns ? `ended early, at ${formatTime(filter.to_ns)}` : "",
		filter.older_than_ns ? `unfreed only if older than ${formatTime(filter.older_than_ns)}` : "",
		summary.estimate ? "estimate of resident growth" : "",
		summary.complete ? "no events lost" : "incomplete",
	].filter(Boolean).join("  ·  ");

	const warnings = [
		summary.estimate ? "Every figure here is an estimate of resident growth, not a count of allocator calls." : "",
		summary.complete ? "" : "This is an incomplete recording.",
		...summary.warnings,
	];

	byId("warnings").append(...warnings.filter(Boolean).map(text => element("p", "warning", text)));
	byId("hints").append(...[
		...summary.hints.map(text => `Hint: ${text}.`),
		"Sizes are the bytes asked for. Unfreed blocks were live when their process or the recording ended, " +
			"and may still have been reachable. A temporary one was freed by its thread's very next call.",
	].map(text => element("p", "", text)));
}

/** @param {Summary} summary */
function drawProcesses(summary) {
	const table = /** @type {HTMLTableElement} */ (byId("processes"));
	const left = summary.process_count - summary.processes.length;

	byId("process-panel").hidden = summary.process_count < 2;
	table.createTHead().append(element("tr", "", element("th", "", "Process"),
		...FIGURES.map(figure => element("th", "", figure.title))));
	table.tBodies[0].append(...summary.processes.map(({ pid, name, totals }) => element("tr", "",
		element("td", "", `${name} `, element("span", "faint", String(pid))),
		...FIGURES.map(figure => element("td", "", figure.format(totals[figure.key]))))));
	if (left)
		table.tBodies[0].append(element("tr", "", element("td", "faint", `and ${formatCount(left)} smaller`)));
}

/** @param {Model} model */
function drawCards(model) {
	const { totals, peakNs } = model.weights, where = model.range ? "range" : "run";
	const remarks = {
		peak_bytes: `${model.range ? "highest in the range, " : ""}at ${formatTime(peakNs, 4)}`,
		unfreed_bytes: formatCounted(totals.unfreed_blocks, "block") +
			(model.range ? " outlive the range" : " never freed"),
		allocations: `in the ${where}`,
		bytes: totals.allocations ? `${formatBytes(totals.bytes / totals.allocations)} on average` : "",
		temporary: `${formatPercent(totals.temporary, totals.allocations)} of allocations`,
	};

	FIGURES.forEach((figure, index) => {
		const card = /** @type {HTMLElement} */ (byId("cards").children[index]);

		card.replaceChildren(figure.title + (model.summary.estimate ? " (estimate)" : ""),
			element("strong", "", figure.format(totals[figure.key])),
			element("small", "", remarks[figure.key]));
		card.title = formatCount(totals[figure.key]);
		setPressed(card, figure === model.figure);
		setPressed(byId("figures").children[index], figure === model.figure);
	});
	setPressed(byId("top-down"), !model.bottomUp);
	setPressed(byId("bottom-up"), model.bottomUp);
}

/** @param {string} id @param {Bin[]} bins @param {(limit: number) => string} format */
function drawHistogram(id, bins, format) {
	const used = bins.flatMap((bin, index) => bin.blocks ? [index] : []);
	const most = Math.max(...bins.map(bin => bin.blocks));
	const rows = bins.slice(used[0] ?? bins.length, (used.at(-1) ?? 0) + 1).map((bin, offset) => {
		const bar = element("i", "");

		bar.style.width = bin.blocks ? `max(2px, ${100 * bin.blocks / most}%)` : "0";
		return element("div", "bin", element("span", "faint", `≤ ${format(2 ** (used[0] + offset))}`), bar,
			element("span", "", bin.blocks ? formatCount(bin.blocks) : ""),
			element("span", "faint", bin.blocks ? formatBytes(bin.bytes) : ""));
	});

	byId(id).replaceChildren(...(rows.length ? rows : [element("p", "nothing", "None.")]));
}

/**
 * Follows the system's theme until the reader chooses. Returns what switches it.
 * @param {() => void} repaint
 */
function setUpTheme(repaint) {
	const system = matchMedia("(prefers-color-scheme: dark)"), page = document.documentElement;
	const apply = (/** @type {boolean} */ dark) => {
		page.dataset.theme = dark ? "dark" : "light";
		byId("theme").textContent = dark ? "Light" : "Dark";
		repaint();
	};

	apply(system.matches);
	system.addEventListener("change", () => apply(system.matches));
	return () => apply(page.dataset.theme !== "dark");
}

/**
 * Returns what clears the search.
 * @param {Model} model @param {Flame} flame
 */
function setUpSearch(model, flame) {
	const input = /** @type {HTMLInputElement} */ (byId("search"));
	let timer = 0;
	const search = () => {
		clearTimeout(timer);
		model.setSearch(input.value.trim());
	};
	const clear = () => {
		input.value = "";
		search();
	};

	input.addEventListener("input", () => {
		clearTimeout(timer);
		timer = window.setTimeout(search, TYPING_PAUSE_MS);
	});
	input.addEventListener("keydown", event => {
		event.stopPropagation();
		dispatchKey(event, {
			Enter: () => {
				search();
				flame.goToWidestMatch();
			},
			Escape: () => {
				clear();
				input.blur();
			},
		});
	});
	return clear;
}

/** @param {Model} model @param {Timeline} timeline @param {Flame} flame @param {SiteTable} sites */
function setUpControls(model, timeline, flame, sites) {
	const keys = /** @type {HTMLDialogElement} */ (byId("keys"));
	const switchTheme = setUpTheme(() => timeline.paint()), clearSearch = setUpSearch(model, flame);
	const undo = () => {
		if (model.matches)
			clearSearch();
		else if (model.zoom.length)
			model.setView(model.bottomUp, []);
		else
			model.setRange(null);
	};

	for (const figure of FIGURES) {
		byId("cards").append(button("", () => model.setFigure(figure)));
		byId("figures").append(button("", () => model.setFigure(figure), figure.title));
	}
	byId("top-down").addEventListener("click", () => model.setView(false, []));
	byId("bottom-up").addEventListener("click", () => model.setView(true, []));
	byId("theme").addEventListener("click", switchTheme);
	byId("show-keys").addEventListener("click", () => keys.showModal());
	addEventListener("keydown", event => keys.open || dispatchKey(event, {
		...Object.fromEntries(FIGURES.map((figure, index) => [index + 1, () => model.setFigure(figure)])),
		"/": () => byId("search").focus(),
		"?": () => keys.showModal(),
		b: () => model.setView(!model.bottomUp, []),
		d: switchTheme,
		f: () => byId("flame").focus(),
		s: () => sites.focusRow(null, 1),
		t: () => byId("timeline").focus(),
		Escape: undo,
	}));
}

/** @param {Summary} summary @param {Detail} detail */
function start(summary, detail) {
	const model = new Model(summary, detail);
	const timeline = new Timeline(model), flame = new Flame(model), sites = new SiteTable(model);

	if (model.labels.some(label => label.unnamed && label.module))
		byId("hints").prepend(element("p", "", "Hint: grey frames have no symbol. To name them, install " +
			"their debug package and record again, or record with --symbols FILE or --debuginfod."));
	if (detail.minor_share)
		byId("hints").append(element("p", "", "To keep this file small, stacks with less than " +
			`${Number((100 * detail.minor_share).toPrecision(2))}% of every figure keep only their ` +
			"two innermost frames. The figures of every site are whole."));
	setUpControls(model, timeline, flame, sites);
	model.listeners.push(() => {
		drawCards(model);
		timeline.draw();
		flame.draw();
		sites.draw();
		drawHistogram("sizes", model.weights.sizes, formatRoundBytes);
		drawHistogram("lifetimes", model.weights.lifetimes, limit => formatTime(limit, 2));
	});
	model.changed();
	timeline.paint();
	document.body.dataset.ready = "true";
}

/**
 * Large detail comes as a string: its JSON, deflated and in base64.
 * @param {string} packed
 */
function unpack(packed) {
	const text = atob(packed), bytes = new Uint8Array(text.length);

	for (let i = 0; i < text.length; i++)
		bytes[i] = text.charCodeAt(i);

	const inflater = new (/** @type {any} */ (window).DecompressionStream)("deflate");

	return new Response(new Blob([bytes]).stream().pipeThrough(inflater)).json();
}

async function load() {
	const [summary, detail] = ["summary", "detail"].map(id => JSON.parse(byId(id).textContent ?? ""));

	drawFacts(summary);
	drawProcesses(summary);
	start(summary, typeof detail === "string" ? await unpack(detail) : detail);
}

load().catch(error => byId("warnings").append(
	element("p", "warning", `This report is damaged, or the browser is too old for it: ${error}`)));
