// The Transliterate view.

import { $, copyToClipboard, createElement, createHeading, createText, direction, postRequest, setChildren, throttleTask } from "./shared.js";

const MAX_NBEST_TEXT_LENGTH = 40; // characters; a longer text gets one candidate
const NBEST_SIZE = 6;
const [sourceInput, output, copyButton] = ["transliteration-source", "transliteration", "copy-transliteration"].map($);

export const refreshView = throttleTask(async () => {
  const params = { q: sourceInput.value, ...direction };
  const nbest = params.q.length > MAX_NBEST_TEXT_LENGTH ? 1 : NBEST_SIZE;
  const { candidates } = params.q.trim() ? await postRequest("api/transliterate", { ...params, nbest }) : { candidates: [] };
  const alternatives = candidates.slice(1).map((candidate) => createText(candidate.text, params.target));
  output.textContent = candidates[0]?.text ?? "";
  copyButton.disabled = !candidates.length;
  const chips = createElement("div", { class: "chips" }, ...alternatives);
  setChildren($("spellings"), alternatives.length ? [createHeading("Other spellings"), chips] : []);
});

export function swapTexts() {
  sourceInput.value = output.textContent;
}

sourceInput.oninput = refreshView;
copyButton.onclick = () => copyToClipboard(copyButton, output.textContent);
