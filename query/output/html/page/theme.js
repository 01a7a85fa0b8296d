// Light and dark, and the textures that tell statuses apart without their colours.

const TEXTURE_SIZE = 8;

/** For each status, the strokes of its texture: x and y of the start, then of the end. */
const TEXTURE_STROKES = [
  [],
  [[-1, 9, 9, -1]],
  [
    [1, 2, 2.5, 2],
    [5, 6, 6.5, 6],
  ],
  [
    [0, 1.5, 8, 1.5],
    [0, 5.5, 8, 5.5],
  ],
  [
    [-1, 9, 9, -1],
    [-1, -1, 9, 9],
  ],
];

/** @param {string} name a colour of the style sheet, without the dashes */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * A tile of a status's colour and texture, in device pixels.
 * @param {number} status
 */
function statusTile(status) {
  const tile = document.createElement("canvas");
  tile.width = tile.height = Math.round(TEXTURE_SIZE * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  pen.scale(tile.width / TEXTURE_SIZE, tile.height / TEXTURE_SIZE);
  pen.fillStyle = themeColour(`${STATUSES[status].name}-fill`);
  pen.fillRect(0, 0, TEXTURE_SIZE, TEXTURE_SIZE);
  pen.strokeStyle = themeColour("texture");
  for (const [x0, y0, x1, y1] of TEXTURE_STROKES[status]) {
    pen.moveTo(x0, y0);
    pen.lineTo(x1, y1);
  }
  pen.stroke();
  return tile;
}

/** @param {boolean} dark */
function setTheme(dark) {
  const root = document.documentElement;
  root.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light" : "Dark";
  STATUSES.forEach(({ name }, status) =>
    root.style.setProperty(`--${name}-tile`, `url(${statusTile(status).toDataURL()})`),
  );
  dispatchEvent(new Event("themechange"));
}

function toggleTheme() {
  setTheme(document.documentElement.dataset.theme !== "dark");
}

function followSystemTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.addEventListener("change", () => setTheme(system.matches));
  setTheme(system.matches);
}
