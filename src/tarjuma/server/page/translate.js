// The Translate view: translates while the user types, and saves edits as corrections.

import {
  $, copyToClipboard, createElement, createText, direction, getJson, languages, postRequest, setChildren, throttleTask,
} from "./shared.js";
import * as words from "./words.js";

export const requiresModel = true;

const [sourceInput, editor] = [$("source"), $("editor")];
const MAX_CORRECTIONS_SHOWN = 50;
const MAX_FINDINGS_SHOWN = 10;
const MAX_FINDING_VALUE_LENGTH = 60;
const MIN_DETECTION_CONFIDENCE = 60; // of 100
let lastResult = { q: "", translation: "" }; // the displayed request's parameters, and its translation

const getCurrentTranslation = () => (editor.hidden ? words.getTargetText() : editor.value);

function updateButtons() {
  const text = getCurrentTranslation();
  $("save").disabled = !text.trim() || text === lastResult.translation;
  $("copy").disabled = !text;
  $("edit").disabled = !lastResult.translation;
  $("clear").disabled = !sourceInput.value;
  $("character-count").textContent = sourceInput.value ? `${[...sourceInput.value].length.toLocaleString()} characters` : "";
}

function setEditing(isEditing) {
  if (isEditing) editor.value = words.getTargetText();
  editor.hidden = !isEditing;
  $("target").hidden = isEditing;
  $("edit").textContent = isEditing ? "Cancel" : "Edit";
  updateButtons();
}

const isResultCurrent = () =>
  lastResult.q === sourceInput.value && lastResult.source === direction.source && lastResult.target === direction.target;

/** Offer to switch the source language if `q` is detected as another, which would stay untranslated. */
async function suggestLanguage({ q, source }) {
  const [detection] = q.trim() ? await postRequest("detect", { q: q.slice(0, 1000).toWellFormed() }) : [];
  const language =
    detection?.confidence >= MIN_DETECTION_CONFIDENCE && detection.language !== source && languages.get(detection.language);
  const button = $("detected-language");
  button.hidden = !language;
  if (!language) return;
  button.disabled = !language.targets.length;
  button.textContent = button.disabled ? `No model for ${language.name}` : `Translate from ${language.name}`;
  button.onclick = () => {
    $("from").value = language.code;
    $("from").dispatchEvent(new Event("change"));
    sourceInput.focus();
  };
}

/** List the probable errors of the translation below it, with the value that each side has. */
function renderFindings({ sentences }, languagePair) {
  const formatValue = (finding, side) => {
    const characters = [...finding[side]];
    const excerpt = characters.slice(0, MAX_FINDING_VALUE_LENGTH).join("") + (characters.length > MAX_FINDING_VALUE_LENGTH ? "…" : "");
    return excerpt ? ["“", createText(excerpt, languagePair[side]), "”"] : ["none"];
  };
  const items = sentences.flatMap(({ findings }, index) =>
    findings.map((finding) => {
      const label = createElement("strong", {}, sentences.length > 1 ? `Check sentence ${index + 1}.` : "Check this translation.");
      const description = ` ${finding.check[0].toUpperCase()}${finding.check.slice(1)}: ${finding.message}. The text has `;
      return createElement("p", {}, label, description, ...formatValue(finding, "source"), ", the translation ", ...formatValue(finding, "target"), ".");
    }),
  );
  const overflowNote = items.length > MAX_FINDINGS_SHOWN ? [createElement("p", {}, `And ${items.length - MAX_FINDINGS_SHOWN} more.`)] : [];
  setChildren($("findings"), [...items.slice(0, MAX_FINDINGS_SHOWN), ...overflowNote]);
}

const translateSource = throttleTask(async () => {
  if (isResultCurrent()) return;
  const params = { q: sourceInput.value, ...direction };
  const emptyExplanation = { source: params.q, translation: "", spans: [], sentences: [] };
  const explanation = params.q.trim() ? await postRequest("api/explain", params) : emptyExplanation;
  lastResult = { ...params, translation: explanation.translation };
  words.renderExplanation(explanation, params, updateButtons);
  renderFindings(explanation, params);
  if (!isResultCurrent()) words.markStale(sourceInput.value);
  setEditing(false);
  await suggestLanguage(params);
});

function handleSourceChange() {
  words.markStale(sourceInput.value);
  $("save-status").textContent = "";
  updateButtons();
  lastResult.q = null;
  translateSource();
}

async function handleCorrectionsChange(message) {
  handleSourceChange();
  await renderCorrections();
  $("save-status").textContent = message;
}

async function renderCorrections() {
  const languagePair = { ...direction };
  const corrections = await getJson("api/corrections", languagePair);
  const createItem = (correction) => {
    const removeCorrection = async () => {
      await postRequest("api/corrections/remove", { ...languagePair, q: correction.source });
      await handleCorrectionsChange("Correction removed");
    };
    const texts = ["source", "target"].map((side) => createText(correction[side], languagePair[side], "p"));
    const button = createElement("button", { class: "write-action", click: removeCorrection }, "Remove");
    return createElement("li", {}, ...texts, button);
  };
  const truncationNote = corrections.length > MAX_CORRECTIONS_SHOWN ? `, the latest ${MAX_CORRECTIONS_SHOWN} shown` : "";
  $("corrections").hidden = !corrections.length;
  $("corrections").firstChild.textContent = `Saved corrections (${corrections.length}${truncationNote})`;
  setChildren($("corrections").lastChild, corrections.slice(-MAX_CORRECTIONS_SHOWN).reverse().map(createItem));
}

/** Save each edited line as a correction. The user has not approved the unchanged lines. */
async function saveCorrections() {
  const splitLines = (text) => text.split("\n").filter((line) => line.trim());
  const [sourceLines, originalLines, editedLines] = [lastResult.q, lastResult.translation, getCurrentTranslation()].map(splitLines);
  if (editedLines.length !== sourceLines.length && sourceLines.length > 1) {
    throw new Error("Keep one line of translation for each line of the text.");
  }
  const targetLines = sourceLines.length > 1 ? editedLines : [editedLines.join(" ")];
  for (const [index, q] of sourceLines.entries()) {
    if (targetLines[index] !== originalLines[index]) await postRequest("suggest", { ...direction, q, s: targetLines[index] });
  }
  await handleCorrectionsChange("Correction saved");
  $("edit").focus();
}

sourceInput.oninput = handleSourceChange;
editor.oninput = updateButtons;
editor.onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("save").click();
};
$("save").onclick = () => isResultCurrent() && saveCorrections();
$("copy").onclick = () => copyToClipboard($("copy"), getCurrentTranslation());
$("edit").onclick = () => {
  setEditing(editor.hidden);
  if (!editor.hidden) editor.focus();
};
$("clear").onclick = () => {
  sourceInput.value = "";
  handleSourceChange();
  sourceInput.focus();
};

export function swapTexts() {
  sourceInput.value = getCurrentTranslation() || sourceInput.value;
}

export function refreshView() {
  if (!isResultCurrent()) handleSourceChange();
  renderCorrections();
}
