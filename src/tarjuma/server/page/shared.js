// State, DOM helpers and HTTP requests for all views. Users' text enters the page only as text nodes.

export const $ = (id) => document.getElementById(id);
export const languages = new Map(); // the items of /api/languages, by code
export const direction = { source: "", target: "" }; // the selected language codes

const THROTTLE_MILLISECONDS = 80;
const COPIED_LABEL_MILLISECONDS = 1200;

/** Return a new element. A function in `attributes` becomes the listener for the event of that name. */
export function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

/** Give `node` the language, text direction and script of the language `code`, and return it. */
export function setLanguage(node, code) {
  const { script, rtl } = languages.get(code);
  node.lang = code;
  node.dir = script ? (rtl ? "rtl" : "ltr") : "auto";
  node.dataset.script = script;
  return node;
}

export const createText = (text, code, tag = "bdi") => setLanguage(createElement(tag, {}, text), code);
export const createNote = (...children) => createElement("span", { class: "note" }, ...children);
export const createHeading = (text) => createElement("div", { class: "heading" }, createElement("h2", {}, text));
export const createRow = (cellTag, cells) => createElement("tr", {}, ...cells.map((cell) => createElement(cellTag, {}, cell)));
export const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;

/** As `node.replaceChildren(...children)`, without its limit on the argument count. */
export function setChildren(node, children) {
  const fragment = new DocumentFragment();
  for (const child of children) fragment.append(child);
  node.replaceChildren(fragment);
}

/** Show the message of `error`, or hide the last one if `error` is null. */
export function showError(error) {
  $("error").textContent = error?.message ?? "";
  $("error").hidden = !error;
}

export function showApiKeyDialog(reason) {
  if (reason) $("key-note").textContent = reason;
  if (!$("key-dialog").open) $("key-dialog").showModal();
}

/** As `fetch`, with the API key. An error status throws the server's message. */
async function sendRequest(url, options = {}) {
  const apiKey = sessionStorage.getItem("key");
  const headers = { ...options.headers, ...(apiKey && { Authorization: `Bearer ${apiKey}` }) };
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer. Is tarjuma serve still running?");
  });
  if (response.ok) return response;
  const { error = response.statusText } = await response.json().catch(() => ({}));
  if (/^(The API key is|This server needs an API key)/.test(error)) showApiKeyDialog(apiKey && error);
  throw new Error(error);
}

export const getResponse = (path, params) => sendRequest(`${path}?${new URLSearchParams(params)}`);
export const getJson = async (path, params = {}) => (await getResponse(path, params)).json();

/** Post `params`, which are FormData or an object to send as JSON. Return the parsed response. */
export async function postRequest(path, params) {
  const headers = { "Content-Type": "application/json" };
  const content = params instanceof FormData ? { body: params } : { headers, body: JSON.stringify(params) };
  return (await sendRequest(path, { method: "POST", ...content })).json();
}

/** Wrap `task` so that it never runs concurrently. All calls during a run cause one more run. */
export function throttleTask(task) {
  let isRunning = false;
  let isPending = false;
  return async () => {
    isPending = true;
    if (isRunning) return;
    isRunning = true;
    while (isPending) {
      isPending = false;
      await task().then(() => showError(null), showError);
      await new Promise((resolve) => setTimeout(resolve, THROTTLE_MILLISECONDS));
    }
    isRunning = false;
  };
}

export async function copyToClipboard(button, text) {
  if (!navigator.clipboard) throw new Error("Over plain HTTP, select the text to copy it.");
  await navigator.clipboard.writeText(text);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), COPIED_LABEL_MILLISECONDS);
}

/** Return the one of `items` that an arrow key, Home or End moves to. `nextKey` is the forward arrow. */
export function findNavigationTarget(event, items, nextKey) {
  const previousKey = { ArrowRight: "ArrowLeft", ArrowLeft: "ArrowRight", ArrowDown: "ArrowUp" }[nextKey];
  const currentIndex = items.indexOf(event.target);
  const index = { [nextKey]: currentIndex + 1, [previousKey]: currentIndex - 1, Home: 0, End: -1 }[event.key];
  if (index === undefined) return undefined;
  event.preventDefault();
  return items.at(index % items.length);
}
