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
 * @property {string} key stands for the names from the root down to it, in any graph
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
	const header = /** @type {SVGElement} */ (part("header"));
	const searchButton = part("search");

	/** @param {string} text @returns {string} its FNV-1a hash */
	function hashOf(text) {
		let hash = 0x811c9dc5;
		for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
		return (hash >>> 0).toString(36);
	}

	/** @returns {FlameFrame[]} in preorder */
	function readFrames() {
		/** @type {FlameFrame[]} */
		const callers = [];
		return [...part("frames").children].map((element) => {
			const [name, figures] = (element.firstChild?.textContent ?? "").split("\n");
			const [start, width, top] = ["x", "width", "y"].map((attribute) =>
				parseFloat(element.getAttribute(attribute) ?? "0"),
			);
			while ((callers.at(-1)?.top ?? -1) >= top) callers.pop();
			const key = hashOf(`${callers.at(-1)?.key};${name}`);
			const frame = { element, name, figures, start, width, top, key };
			callers.push(frame);
			return frame;
		});
	}

	const frames = readFrames();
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

	function followAddress() {
		const place = new URLSearchParams(location.hash.slice(1));
		zoom(frames.find(({ key }) => key === place.get("flame")));
		search(place.get("find") ?? "");
	}

	/** @param {{flame?: string, find?: string}} changes to the address; "" removes one */
	function navigate(changes) {
		const place = new URLSearchParams(location.hash.slice(1));
		for (const [key, value] of Object.entries(changes))
			if (value) place.set(key, value);
			else place.delete(key);
		location.hash = String(place);
		followAddress();
	}

	function askForSearch() {
		navigate({ find: prompt("Highlight the functions whose name contains") ?? "" });
	}

	/** The nearest element that scrolls the graph. */
	function findScroller() {
		for (let above = graph.parentElement; above; above = above.parentElement)
			if (getComputedStyle(above).overflowY === "auto") return above;
		return null;
	}

	/** The part of the window in which the graph can be seen. */
	function viewport() {
		return findScroller()?.getBoundingClientRect() ?? { top: 0, bottom: innerHeight };
	}

	/** Keeps the header, and so the current frame's figures, in view. */
	function pinHeader() {
		const scrolled = viewport().top - graph.getBoundingClientRect().top;
		header.style.translate = `0 ${Math.max(scrolled, 0)}px`;
	}

	/** @param {FlameFrame | undefined} frame to point at, and to scroll to if it is out of view */
	function reveal(frame) {
		point(frame);
		const box = frame?.element.querySelector("rect")?.getBoundingClientRect();
		if (!box) return;
		const { top, bottom } = viewport();
		const above = box.top - top - header.getBoundingClientRect().height;
		const below = box.bottom + box.height - bottom;
		(findScroller() ?? window).scrollBy(0, Math.min(above, Math.max(below, 0)));
	}

	/**
	 * Moves to the nearest shown frame, before or after the current one, that `fits`.
	 * @param {1 | -1} step
	 * @param {(frame: FlameFrame, from: FlameFrame) => boolean} fits
	 */
	function move(step, fits) {
		if (!current) return reveal(zoomed ?? frames[0]);
		for (let at = frames.indexOf(current) + step; frames[at]; at += step)
			if (!frames[at].element.classList.contains("away") && fits(frames[at], current))
				return reveal(frames[at]);
	}

	/** @type {Record<string, () => void>} */
	const keys = {
		ArrowUp: () => move(-1, (frame, from) => frame.top < from.top),
		ArrowDown: () =>
			move(1, (frame, from) => frame.top > from.top && frame.start < from.start + ROUNDING),
		ArrowLeft: () => move(-1, (frame, from) => frame.top === from.top),
		ArrowRight: () => move(1, (frame, from) => frame.top === from.top),
		Enter: () => navigate({ flame: current?.key }),
		Escape: () => navigate({ flame: "", find: "" }),
		"/": askForSearch,
	};

	/** @param {Event} event @returns {FlameFrame | undefined} */
	function frameOf(event) {
		const element = /** @type {Element} */ (event.target).closest(".flame-frame");
		return frames.find((frame) => frame.element === element);
	}

	// Not "mouseover", which also comes when the keys scroll a frame under a resting pointer.
	graph.addEventListener("mousemove", (event) => point(frameOf(event)));
	graph.addEventListener("click", (event) => {
		const frame = frameOf(event);
		if (event.target === searchButton) askForSearch();
		else navigate({ flame: frame === zoomed ? "" : frame?.key });
	});
	graph.addEventListener("keydown", (event) => {
		if (!keys[event.key] || event.ctrlKey || event.altKey || event.metaKey) return;
		event.preventDefault();
		event.stopPropagation();
		keys[event.key]();
	});
	addEventListener("hashchange", followAddress);
	addEventListener("scroll", pinHeader, { capture: true });
	// In a hidden tab the width is 0 until the tab is shown.
	new ResizeObserver(() => zoom(zoomed)).observe(part("page"));

	if (graph.parentNode === document) graph.focus({ preventScroll: true });
	point(undefined);
	followAddress();
})();
