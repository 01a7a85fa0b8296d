// usage: node browse.js FILE[#PLACE] STEP...
//
// Opens a page from file:// in headless Chromium, and takes each step as a user would:
//   key:NAME         presses a key, such as Enter, ArrowDown or /
//   type:TEXT        types into the focused field
//   click:SELECTOR   clicks the middle of an element; hover:SELECTOR only points at it
//   wait:EXPRESSION  waits until it is true
//   print:EXPRESSION prints its value; text:SELECTOR prints the text of each match
//   load:SELECTOR    clicks what makes the page load again
//   go:back|reload   as the browser's buttons do
//   size:WIDTHxHEIGHT, scheme:light|dark, shot:FILE.png
// It fails if the page throws, logs an error, or asks for anything but itself.
"use strict";

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

const PATIENCE_MS = 60000;

const FLAGS = [
  "--headless",
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-sync",
  "--disable-background-networking",
  "--disable-component-update",
  "--remote-debugging-pipe",
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];

/** @type {Record<string, number>} Chromium acts on these keys by their code, not their name. */
const KEY_CODES = { Backspace: 8, Tab: 9, Enter: 13, Escape: 27 };

/** Chromium's DevTools protocol: JSON messages that end in NUL, on descriptors 3 and 4. */
class Browser {
  /** @param {string} profile an empty directory */
  constructor(profile) {
    this.child = spawn(
      process.env.CHROMIUM ?? "chromium",
      [...FLAGS, `--user-data-dir=${profile}`],
      {
        stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
      },
    );
    /** @type {((message: any) => void)[]} by the id of the request */
    this.answers = [];
    /** @type {string[]} */
    this.faults = [];
    /** @type {string | undefined} */
    this.session = undefined;
    this.doing = "the start";
    this.loaded = () => {};
    this.child.stdio[3]?.on("error", () => {}); // a write after its end; `ended` reports that
    this.child.stdio[4]?.on("error", () => {});
    this.ended = once(this.child, "close");
    let unread = "";
    /** @type {any} */ (this.child.stdio[4])
      .setEncoding("utf8")
      .on("data", (/** @type {string} */ data) => {
        const messages = (unread + data).split("\0");
        unread = messages.pop() ?? "";
        messages.forEach((message) => this.receive(JSON.parse(message)));
      });
  }

  /** @param {any} message */
  receive(message) {
    const { id, method, params } = message;
    if (id !== undefined) this.answers[id](message);
    else if (method === "Page.loadEventFired") this.loaded();
    else if (method === "Runtime.exceptionThrown") this.faults.push(JSON.stringify(params));
    else if (method === "Runtime.consoleAPICalled" && params.type === "error")
      this.faults.push(JSON.stringify(params.args));
    else if (method === "Log.entryAdded" && params.entry.level === "error")
      this.faults.push(params.entry.text);
    else if (
      method === "Network.requestWillBeSent" &&
      params.type !== "Document" &&
      !params.request.url.startsWith("data:")
    )
      this.faults.push(`asked for ${params.request.url}`);
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  send(method, params = {}) {
    return new Promise((resolve, reject) => {
      const id =
        this.answers.push(({ result, error }) =>
          error ? reject(new Error(`${method}: ${error.message}`)) : resolve(result),
        ) - 1;
      const request = JSON.stringify({ id, method, params, sessionId: this.session });
      /** @type {any} */ (this.child.stdio[3]).write(`${request}\0`);
    });
  }

  /** @param {string} expression */
  async evaluate(expression) {
    const { result, exceptionDetails } = await this.send("Runtime.evaluate", {
      expression,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(`${expression}: ${result.description}`);
    return result.value;
  }

  /** Lets the page's timers run and its next frame be drawn. */
  settle() {
    return this.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))");
  }

  /** @param {string} expression */
  async waitFor(expression) {
    while (!this.faults.length && !(await this.evaluate(`Boolean(${expression})`)))
      await this.settle();
  }

  /** @param {string} url */
  async open(url) {
    const { targetId } = await this.send("Target.createTarget", { url: "about:blank" });
    this.session = (
      await this.send("Target.attachToTarget", { targetId, flatten: true })
    ).sessionId;
    for (const domain of ["Runtime", "Log", "Network"]) await this.send(`${domain}.enable`);
    await STEPS.size(this, "1440x900");
    await this.send("Page.enable");
    await this.load(() => this.send("Page.navigate", { url }));
  }

  /**
   * Does what loads a page, and waits until the page is ready.
   * @param {() => Promise<unknown>} act
   */
  async load(act) {
    const loaded = new Promise((resolve) => (this.loaded = () => resolve(null)));
    await act();
    await loaded;
    await this.waitFor(`location.protocol === "file:" && document.readyState === "complete" &&
      !document.querySelector("#workspace[hidden]")`);
  }

  /**
   * @param {string} selector
   * @param {string[]} types of mouse event
   */
  async point(selector, types) {
    const { x, y } = await this.evaluate(`{
      const element = document.querySelector(${JSON.stringify(selector)});
      element.scrollIntoView({ block: "nearest" });
      const { x, y, width, height } = element.getBoundingClientRect();
      ({ x: x + width / 2, y: y + height / 2 });
    }`);
    for (const type of types) {
      await this.send("Input.dispatchMouseEvent", { type, x, y, button: "left", clickCount: 1 });
    }
  }

  async close() {
    this.session = undefined;
    this.send("Browser.close");
    await this.ended;
  }
}

/** @type {Record<string, (browser: Browser, argument: string) => Promise<unknown>>} */
const STEPS = {
  async key(browser, key) {
    const text = key === "Enter" ? "\r" : key.length === 1 ? key : undefined;
    const event = { key, text, windowsVirtualKeyCode: KEY_CODES[key] };
    await browser.send("Input.dispatchKeyEvent", { ...event, type: "keyDown" });
    await browser.send("Input.dispatchKeyEvent", { ...event, type: "keyUp" });
  },
  type: (browser, text) => browser.send("Input.insertText", { text }),
  click: (browser, selector) => browser.point(selector, ["mousePressed", "mouseReleased"]),
  hover: (browser, selector) => browser.point(selector, ["mouseMoved"]),
  load: (browser, selector) => browser.load(() => STEPS.click(browser, selector)),
  go: (browser, where) =>
    where === "reload"
      ? browser.load(() => browser.send("Page.reload"))
      : browser.evaluate(`new Promise((done) => {
          addEventListener("hashchange", () => done(), { once: true });
          history.back();
        })`),
  wait: (browser, expression) => browser.waitFor(expression),
  print: async (browser, expression) => console.log(String(await browser.evaluate(expression))),
  text: (browser, selector) =>
    STEPS.print(
      browser,
      `[...document.querySelectorAll(${JSON.stringify(selector)})].map((e) => e.textContent).join("\\n")`,
    ),
  size(browser, size) {
    const [width, height] = size.split("x").map(Number);
    return browser.send("Emulation.setDeviceMetricsOverride", {
      width,
      height,
      deviceScaleFactor: 1,
      mobile: false,
    });
  },
  scheme: (browser, value) =>
    browser.send("Emulation.setEmulatedMedia", {
      features: [{ name: "prefers-color-scheme", value }],
    }),
  async shot(browser, file) {
    fs.writeFileSync(file, (await browser.send("Page.captureScreenshot")).data, "base64");
  },
};

/**
 * @param {Browser} browser
 * @param {string} page
 * @param {string[]} steps
 */
async function visit(browser, page, steps) {
  const [file, place = ""] = page.split("#");
  await browser.open(`${pathToFileURL(file)}#${place}`);
  for (const step of steps) {
    const colon = step.indexOf(":");
    browser.doing = step;
    await browser.settle();
    await STEPS[step.slice(0, colon)](browser, step.slice(colon + 1));
  }
  await browser.settle();
  if (browser.faults.length) throw new Error(browser.faults.join("\n"));
}

/**
 * @param {string} page
 * @param {string[]} steps
 */
async function main(page, steps) {
  const profile = fs.mkdtempSync(path.join(os.tmpdir(), "browse-"));
  const browser = new Browser(profile);
  const watchdog = setTimeout(() => browser.child.kill(), PATIENCE_MS);
  const lost = browser.ended.then(() => {
    throw new Error(`Chromium ended, or took too long, at ${browser.doing}`);
  });
  try {
    await Promise.race([visit(browser, page, steps), lost]);
  } finally {
    await browser.close();
    clearTimeout(watchdog);
    fs.rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  }
}

main(process.argv[2], process.argv.slice(3)).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
