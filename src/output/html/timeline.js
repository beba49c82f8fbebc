// SPDX-License-Identifier: GPL-2.0-only
// The heap over time, on which a range is selected. Ranges snap to the recording's slices.

const GRID_LINES = 4;
const PIXELS_PER_TIME_LABEL = 110;
const SHORTEST_DRAG_PIXELS = 4;
const KEY_STEPS = 16;
const FLATTEST_HEAP = 2.5;

/**
 * The least multiple of GRID_LINES round steps that is not below so many bytes.
 * @param {number} bytes
 */
function axisTop(bytes) {
	const step = Math.max(bytes / GRID_LINES, 1), unit = 2 ** Math.floor(Math.log2(step));

	return GRID_LINES * Math.ceil(Math.ceil(4 * step / unit) * unit / 4);
}

/**
 * The least of 1, 2, 5, 10, 20... that is not below the value.
 * @param {number} value
 */
function roundStep(value) {
	const decade = 10 ** Math.floor(Math.log10(Math.max(value, 1)));

	return decade * ([1, 2, 5].find(factor => factor * decade >= value) ?? 10);
}

class Timeline {
	/** @param {Model} model */
	constructor(model) {
		const { summary } = model;

		this.model = model;
		this.plot = byId("plot");
		this.duration = Math.max(summary.duration_ns, 1);
		this.highestResident = Math.max(0, ...summary.timeline.map(interval => interval[1]));

		const peak = summary.totals.peak_bytes;

		// One scale for both lines, unless that would flatten the heap's.
		this.oneScale = this.highestResident <= FLATTEST_HEAP * peak;
		this.heapTop = axisTop(this.oneScale ? Math.max(peak, this.highestResident) : peak);
		this.residentTop = this.oneScale ? this.heapTop : axisTop(this.highestResident);
		/**
		 * Where the pointer went down.
		 * @type {PointerEvent | null}
		 */
		this.dragStart = null;

		byId("legend").append(element("span", "", summary.estimate ? "estimated growth" : "live bytes"));
		if (this.highestResident)
			byId("legend").append(element("span", "resident", this.oneScale ? "resident" : "resident, right scale"));
		this.listen();
	}

	listen() {
		this.plot.addEventListener("pointerdown", event => {
			if (event.button)
				return;
			this.dragStart = event;
			this.plot.setPointerCapture(event.pointerId);
		});
		this.plot.addEventListener("pointermove", event => {
			this.describe(event);
			if (this.dragStart)
				this.showRange(this.dragged(event));
		});
		this.plot.addEventListener("pointerup", event => {
			if (this.dragStart)
				this.model.setRange(this.dragged(event));
		});
		this.plot.addEventListener("lostpointercapture", () => {
			this.dragStart = null;
			this.showRange(this.model.range);
		});
		this.plot.addEventListener("pointerleave", hideTooltip);
		byId("clear-range").addEventListener("click", () => this.model.setRange(null));
		byId("timeline").addEventListener("keydown", event => dispatchKey(event, {
			ArrowLeft: () => this.step(-1, event.shiftKey),
			ArrowRight: () => this.step(1, event.shiftKey),
			Escape: this.model.range ? () => this.model.setRange(null) : undefined,
		}));
		addEventListener("resize", () => this.paint());
	}

	/** @param {MouseEvent} event */
	timeAt(event) {
		const box = this.plot.getBoundingClientRect();

		return clamp((event.clientX - box.left) / box.width, 0, 1) * this.duration;
	}

	/**
	 * A mere click selects nothing.
	 * @param {PointerEvent} event
	 */
	dragged(event) {
		if (!this.dragStart || Math.abs(event.clientX - this.dragStart.clientX) < SHORTEST_DRAG_PIXELS)
			return null;

		const { slice_ns: width, slices } = this.model.detail;
		const ends = [this.dragStart, event].map(
			end => Math.min(Math.floor(this.timeAt(end) / width), slices.length - 1));

		return { first: Math.min(...ends), last: Math.max(...ends) };
	}

	/** @param {number} direction @param {boolean} resize */
	step(direction, resize) {
		const count = this.model.detail.slices.length, stride = Math.ceil(count / KEY_STEPS);
		const range = this.model.range;

		if (!range) {
			const first = direction > 0 ? 0 : count - stride;

			this.model.setRange({ first, last: first + stride - 1 });
		} else if (resize) {
			const last = clamp(range.last + direction * Math.ceil(stride / 2), range.first, count - 1);

			this.model.setRange({ first: range.first, last });
		} else {
			const length = range.last - range.first + 1;
			const first = clamp(range.first + direction * Math.min(stride, length), 0, count - length);

			this.model.setRange({ first, last: first + length - 1 });
		}
	}

	/** @param {MouseEvent} event */
	describe(event) {
		const { timeline, interval_ns: width } = this.model.summary, time = this.timeAt(event);
		const [live, resident, allocations] = timeline[Math.min(Math.floor(time / width), timeline.length - 1)];

		showTooltip(event, [
			formatTime(time, 4),
			`${formatBytes(live)} live`,
			resident ? `${formatBytes(resident)} resident` : "",
			`${formatCounted(allocations, "allocation")} in ${formatTime(width, 2)}`,
		]);
	}

	/** @param {SliceRange | null} range */
	showRange(range) {
		const selection = byId("selection"), width = this.model.detail.slice_ns;
		const from = (range?.first ?? 0) * width;
		const to = Math.min(((range?.last ?? 0) + 1) * width, this.duration);

		selection.hidden = byId("clear-range").hidden = !range;
		selection.style.left = `${100 * from / this.duration}%`;
		selection.style.width = `${100 * (to - from) / this.duration}%`;
		byId("range").classList.toggle("chosen", Boolean(range));
		byId("range").textContent = range ? `${formatTime(from, 4)} to ${formatTime(to, 4)}` :
			"Drag to select a range";
	}

	draw() {
		const { weights, range } = this.model, marker = byId("peak");
		const across = weights.peakNs / this.duration;

		this.showRange(range);
		marker.style.left = `${100 * across}%`;
		marker.style.top = `${100 - 100 * weights.totals.peak_bytes / this.heapTop}%`;
		marker.classList.toggle("late", across > 0.5);
		marker.children[0].textContent =
			`${range ? "Highest in range" : "Peak"} ${formatBytes(weights.totals.peak_bytes)}`;
	}

	/** Draws the canvas, which changes only with the window and the theme. */
	paint() {
		const canvas = /** @type {HTMLCanvasElement} */ (byId("chart"));
		const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
		const style = getComputedStyle(canvas);
		const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);

		canvas.width = canvas.clientWidth * devicePixelRatio;
		canvas.height = canvas.clientHeight * devicePixelRatio;
		pen.scale(devicePixelRatio, devicePixelRatio);
		pen.translate(this.plot.offsetLeft, this.plot.offsetTop);
		pen.font = `11px ${style.fontFamily}`;
		pen.textBaseline = "middle";
		pen.lineJoin = "round";
		this.paintAxes(pen, colour);

		pen.lineWidth = 1.5;
		pen.strokeStyle = colour("accent");
		pen.fillStyle = colour("wash");
		this.trace(pen, 0, this.heapTop);
		pen.lineTo(this.plot.clientWidth, this.plot.clientHeight);
		pen.lineTo(0, this.plot.clientHeight);
		pen.fill();
		if (this.highestResident) {
			pen.strokeStyle = colour("resident");
			pen.setLineDash([4, 3]);
			this.trace(pen, 1, this.residentTop);
		}
	}

	/** @param {CanvasRenderingContext2D} pen @param {(name: string) => string} colour */
	paintAxes(pen, colour) {
		const { clientWidth: width, clientHeight: height } = this.plot, gap = 8;
		const step = roundStep(this.duration * PIXELS_PER_TIME_LABEL / Math.max(width, 1));
		/** @type {(text: string, x: number, y: number, align: CanvasTextAlign, ink: string) => void} */
		const write = (text, x, y, align, ink) => {
			pen.textAlign = align;
			pen.fillStyle = colour(ink);
			pen.fillText(text, x, y);
		};

		for (let line = 0; line <= GRID_LINES; line++) {
			const part = line / GRID_LINES, y = Math.round(height * (1 - part));

			pen.fillStyle = colour("line");
			pen.fillRect(0, y, width, 1);
			write(formatRoundBytes(this.heapTop * part), -gap, y, "right", "faint");
			if (!this.oneScale)
				write(formatRoundBytes(this.residentTop * part), width + gap, y, "left", "resident");
		}
		for (let time = 0; time <= this.duration; time += step)
			write(formatTime(time, 4), width * time / this.duration, height + 14, "center", "faint");
	}

	/** @param {CanvasRenderingContext2D} pen @param {number} series @param {number} top */
	trace(pen, series, top) {
		const { timeline, interval_ns: intervalNs } = this.model.summary;
		const { clientWidth: width, clientHeight: height } = this.plot;

		pen.beginPath();
		timeline.forEach((interval, index) => {
			for (const edge of [index, index + 1])
				pen.lineTo(width * Math.min(edge * intervalNs / this.duration, 1),
					height * (1 - interval[series] / top));
		});
		pen.stroke();
	}
}
