// The entry point: tabs, language selection, theme and API key.
// A view module exports `refreshView`, and optionally `requiresModel` and `swapTexts`.

import * as dictionary from "./dictionary.js";
import * as documents from "./documents.js";
import * as review from "./review.js";
import { $, direction, findNavigationTarget, getJson, languages, setLanguage, showApiKeyDialog, showError } from "./shared.js";
import * as translate from "./translate.js";
import * as transliterate from "./transliterate.js";

const views = { translate, document: documents, transliterate, dictionary, review };
const tabs = [...document.querySelectorAll("[role=tab]")];
const preferredDirection = JSON.parse(localStorage.getItem("languages") ?? "{}");
let currentView = "translate";

/** Return the target codes that the current view supports for `sourceCode`. */
function listTargets(sourceCode) {
  const { targets } = languages.get(sourceCode);
  if (views[currentView].requiresModel) return targets;
  const codesWithScript = [...languages.values()].filter(({ script }) => script).map(({ code }) => code);
  return [...new Set([...targets, ...codesWithScript])].filter((code) => code !== sourceCode);
}

/** Fill `select` with `codes`, and return the selected one: `preferredCode` or else the first. */
function setOptions(select, codes, preferredCode) {
  select.replaceChildren(...codes.map((code) => new Option(languages.get(code).name, code)));
  select.value = codes.includes(preferredCode) ? preferredCode : codes[0];
  return select.value;
}

function refreshPage() {
  const sourceCodes = [...languages.keys()].filter((code) => listTargets(code).length);
  direction.source = setOptions($("from"), sourceCodes, preferredDirection.source);
  direction.target = setOptions($("to"), listTargets(direction.source), preferredDirection.target);
  $("swap").disabled = !listTargets(direction.target).includes(direction.source);
  for (const node of $(currentView).querySelectorAll("[data-side]")) {
    setLanguage(node, direction[node.dataset.side]);
  }
  showError(null);
  views[currentView].refreshView();
}

function selectDirection(source, target) {
  localStorage.setItem("languages", JSON.stringify(Object.assign(preferredDirection, { source, target })));
  refreshPage();
}

function showView(name) {
  currentView = Object.hasOwn(views, name) ? name : "translate";
  history.replaceState(null, "", `#${currentView}`);
  for (const tab of tabs) {
    const isSelected = tab.id === `tab-${currentView}`;
    tab.ariaSelected = isSelected;
    tab.tabIndex = isSelected ? 0 : -1;
    $(tab.getAttribute("aria-controls")).hidden = !isSelected;
  }
  refreshPage();
}

for (const tab of tabs) {
  tab.onclick = () => showView(tab.getAttribute("aria-controls"));
  tab.onkeydown = (event) => {
    const nextTab = findNavigationTarget(event, tabs, "ArrowRight");
    nextTab?.focus();
    nextTab?.click();
  };
}
$("from").onchange = $("to").onchange = () => selectDirection($("from").value, $("to").value);
$("swap").onclick = () => {
  views[currentView].swapTexts?.();
  selectDirection(direction.target, direction.source);
};

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";
$("theme").onclick = () => {
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = root.dataset.theme ? "" : { dark: "light", light: "dark" }[systemTheme];
  localStorage.setItem("theme", root.dataset.theme);
};

$("key-form").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("key", $("api-key").value.trim());
  $("key-dialog").close();
  refreshPage();
};

addEventListener("unhandledrejection", (event) => showError(event.reason));
addEventListener("hashchange", () => showView(location.hash.slice(1)));
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  showView("document");
  documents.uploadFiles(event.dataTransfer.files);
});

const [languageList, settings] = await Promise.all([getJson("api/languages"), getJson("frontend/settings")]);
for (const language of languageList) languages.set(language.code, language);
preferredDirection.source ??= settings.language.source.code;
preferredDirection.target ??= settings.language.target.code;
document.body.classList.toggle("read-only", !settings.suggestions);
$("file").accept = settings.supportedFilesFormat.join();
if (settings.keyRequired && !sessionStorage.getItem("key")) showApiKeyDialog();
showView(location.hash.slice(1));
