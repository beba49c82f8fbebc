// SPDX-License-Identifier: GPL-2.0-only
// Numbers as text, and the few ways in which the page is built. Text only ever goes in as text.

/** @param {number} count */
function formatCount(count) {
	return count.toLocaleString("en-US");
}

/** @param {number} count @param {string} noun */
function formatCounted(count, noun) {
	return `${formatCount(count)} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

/** @param {number} bytes */
function formatBytes(bytes) {
	const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
	let unit = 0;

	for (; bytes >= 1023.95; unit++)
		bytes /= 1024;
	return `${bytes.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

/** @param {number} bytes */
function formatRoundBytes(bytes) {
	return formatBytes(bytes).replace(".0 ", " ");
}

/** @param {number} ns @param {number} digits how many are significant */
function formatTime(ns, digits = 3) {
	const unit = Math.min(Math.floor(Math.log10(Math.max(ns, 1)) / 3), 3);

	return ns ? `${Number((ns / 1000 ** unit).toPrecision(digits))} ${["ns", "µs", "ms", "s"][unit]}` : "0";
}

/** @param {number} part @param {number} whole */
function formatPercent(part, whole) {
	const percent = whole ? 100 * part / whole : 0;

	if (part && percent < 0.1)
		return "<0.1%";
	return part < whole && percent > 99.9 ? ">99.9%" : `${Number(percent.toFixed(1))}%`;
}

/** @param {string} id */
function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
	const made = document.createElement(tag);

	if (className)
		made.className = className;
	made.append(...children);
	return made;
}

/** @param {string} className @param {() => void} action @param {(Node | string)[]} children */
function button(className, action, ...children) {
	const made = element("button", className, ...children);

	made.type = "button";
	made.addEventListener("click", action);
	return made;
}

/** @param {Element} target @param {boolean} pressed */
function setPressed(target, pressed) {
	target.setAttribute("aria-pressed", String(pressed));
}

/** @param {number} value @param {number} lowest @param {number} highest */
function clamp(value, lowest, highest) {
	return Math.max(lowest, Math.min(value, highest));
}

/** @param {MouseEvent} event @param {string[]} lines the empty ones are left out */
function showTooltip(event, lines) {
	const tooltip = byId("tooltip"), gap = 14;

	tooltip.replaceChildren(...lines.filter(Boolean).map(line => element("div", "", line)));
	tooltip.hidden = false;
	tooltip.style.left = "0";

	const { offsetWidth: width, offsetHeight: height } = tooltip;
	const fitsBelow = event.clientY + gap + height < innerHeight;

	tooltip.style.left = `${clamp(event.clientX + gap, 0, innerWidth - width - 2 * gap)}px`;
	tooltip.style.top = `${event.clientY + (fitsBelow ? gap : -gap - height)}px`;
}

function hideTooltip() {
	byId("tooltip").hidden = true;
}

/**
 * Runs the action named by a key, unless that is one of the browser's own combinations.
 * @param {KeyboardEvent} event @param {Record<string, (() => void) | undefined>} actions
 */
function dispatchKey(event, actions) {
	const action = actions[event.key];

	if (!action || event.ctrlKey || event.metaKey || event.altKey)
		return;
	event.preventDefault();
	event.stopPropagation();
	action();
}
