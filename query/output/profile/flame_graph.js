// @ts-check
// Zoom, search and keyboard control of the flame graph that holds this script. Names reach the
// page only as textContent.

/**
 * @typedef {object} FlameFrame
 * @property {Element} element
 * @property {string} name
 * @property {string} figures
 * @property {number} start percent of the whole
 * @property {number} width percent of the whole
 * @property {number} top
 */

(() => {
	"use strict";

	const HELP =
		"Click, or arrows and Enter, to zoom; Escape goes back. " +
		"Orange: indexed. Grey: not indexed. Blue: restored.";
	const ROUNDING = 1e-4; // of the percentages in the file
	const LEAST_LABEL_PIXELS = 24;

	const graph = /** @type {SVGElement} */ (document.currentScript?.parentNode);
	/** @param {string} name @returns {Element} */
	const part = (name) => /** @type {Element} */ (graph.querySelector(`.flame-${name}`));
	const detail = part("detail");
	const searchButton = part("search");

	/** @param {Element} element @returns {FlameFrame} */
	function readFrame(element) {
		const [name, figures] = (element.firstChild?.textContent ?? "").split("\n");
		/** @param {string} attribute @returns {number} */
		const read = (attribute) => parseFloat(element.getAttribute(attribute) ?? "0");
		return { element, name, figures, start: read("x"), width: read("width"), top: read("y") };
	}

	const frames = [...part("frames").children].map(readFrame); // in preorder
	/** @type {FlameFrame | undefined} */
	let zoomed;
	/** @type {FlameFrame | undefined} */
	let current;

	/** @param {FlameFrame | undefined} target fills the width; none for the whole graph */
	function zoom(target) {
		zoomed = target;
		const { start, width, top } = target ?? { start: 0, width: 100, top: 0 };
		const pixels = graph.getBoundingClientRect().width;
		for (const frame of frames) {
			const left = Math.max(frame.start, start);
			const shared = Math.min(frame.start + frame.width, start + width) - left;
			const { element } = frame;
			element.classList.toggle("away", shared < ROUNDING);
			element.classList.toggle("above", frame.top < top);
			element.classList.toggle("narrow", (shared / width) * pixels < LEAST_LABEL_PIXELS);
			element.setAttribute("x", `${(100 * (left - start)) / width}%`);
			element.setAttribute("width", `${(100 * Math.max(shared, 0)) / width}%`);
		}
	}

	/** @param {FlameFrame | undefined} frame */
	function point(frame) {
		current?.element.classList.remove("current");
		current = frame;
		frame?.element.classList.add("current");
		detail.textContent = frame ? `${frame.figures}: ${frame.name}` : HELP;
	}

	/** @param {string} wanted part of a name, in any case; empty clears the search */
	function search(wanted) {
		let share = 0;
		let countedTo = 0;
		for (const frame of frames) {
			const found = wanted !== "" && frame.name.toLowerCase().includes(wanted.toLowerCase());
			frame.element.classList.toggle("found", found);
			if (found && frame.start > countedTo - ROUNDING) {
				share += frame.width;
				countedTo = frame.start + frame.width;
			}
		}
		searchButton.textContent = wanted ? `${wanted}: ${share.toFixed(2)}%` : "Search (/)";
	}

	function askForSearch() {
		search(prompt("Highlight the functions whose name contains") ?? "");
	}

	/**
	 * Moves to the nearest shown frame, before or after the current one, that `fits`.
	 * @param {1 | -1} step
	 * @param {(frame: FlameFrame, from: FlameFrame) => boolean} fits
	 */
	function move(step, fits) {
		if (!current) return point(zoomed ?? frames[0]);
		for (let at = frames.indexOf(current) + step; frames[at]; at += step)
			if (!frames[at].element.classList.contains("away") && fits(frames[at], current))
				return point(frames[at]);
	}

	/** @type {Record<string, () => void>} */
	const keys = {
		ArrowUp: () => move(-1, (frame, from) => frame.top < from.top),
		ArrowDown: () =>
			move(1, (frame, from) => frame.top > from.top && frame.start < from.start + ROUNDING),
		ArrowLeft: () => move(-1, (frame, from) => frame.top === from.top),
		ArrowRight: () => move(1, (frame, from) => frame.top === from.top),
		Enter: () => zoom(current),
		Escape: () => {
			zoom(undefined);
			search("");
		},
		"/": askForSearch,
	};

	/** @param {Event} event @returns {FlameFrame | undefined} */
	function frameOf(event) {
		const element = /** @type {Element} */ (event.target).closest(".flame-frame");
		return frames.find((frame) => frame.element === element);
	}

	graph.addEventListener("mouseover", (event) => point(frameOf(event)));
	graph.addEventListener("click", (event) => {
		const frame = frameOf(event);
		if (event.target === searchButton) askForSearch();
		else zoom(frame === zoomed ? undefined : frame);
	});
	graph.addEventListener("keydown", (event) => {
		if (!keys[event.key] || event.ctrlKey || event.altKey || event.metaKey) return;
		event.preventDefault();
		event.stopPropagation();
		keys[event.key]();
	});
	// In a hidden tab the width is 0 until the tab is shown.
	new ResizeObserver(() => zoom(zoomed)).observe(part("page"));

	if (graph.parentNode === document) graph.focus({ preventScroll: true });
	point(undefined);
	search("");
})();
