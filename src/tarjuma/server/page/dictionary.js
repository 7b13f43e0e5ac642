// The Dictionary view: look-up in the lexicon and in the model's phrase table.

import {
  $, createElement, createHeading, createNote, createRow, createText, direction, formatPercent, languages,
  postRequest, setChildren, throttleTask,
} from "./shared.js";

const createTable = (rows) => createElement("div", { class: "card scrollable" }, createElement("table", {}, ...rows));
const createParagraph = (text) => createElement("p", { class: "note" }, text);

/** Return the nodes of a table with a row per sense and a column per language, `target` first. */
function renderSenses(senses, { source, target }) {
  const codes = [...new Set([target, source, ...languages.keys()])].filter((code) =>
    senses.some((sense) => sense.words[code]),
  );
  const createCell = (sense, code) =>
    createElement("div", {}, ...(sense.words[code] ?? []).map((word) => createText(word, code)));
  const rows = [
    createRow("th", ["Part of speech", ...codes.map((code) => languages.get(code).name)]),
    ...senses.map((sense) => createRow("td", [createNote(sense.pos), ...codes.map((code) => createCell(sense, code))])),
  ];
  if (codes[0] === target) rows.forEach((row) => row.cells[1].classList.add("target-column"));
  return [createHeading("Lexicon"), createTable(rows), createParagraph("Model-written, and not checked by native speakers.")];
}

function renderPhrases(phrases, { target }) {
  const createBar = (value) => createNote(createElement("progress", { value, "aria-hidden": true }), formatPercent(value));
  const header = createRow("th", ["Translation", "Probability", "Seen"]);
  const rows = phrases.map(({ text, probability, count }) =>
    createRow("td", [createText(text, target), createBar(probability), count]),
  );
  return [createHeading("In the training text"), createTable([header, ...rows])];
}

export const refreshView = throttleTask(async () => {
  const params = { q: $("query").value.trim(), ...direction };
  if (!params.q) return setChildren($("entry"), []);
  const { senses, forms, phrases } = await postRequest("api/lookup", params);
  const formChips = createElement("div", { class: "chips" }, ...forms.map((form) => createText(form, params.target)));
  const nodes = [
    ...(senses.length ? renderSenses(senses, params) : []),
    ...(forms.length && !senses.length ? [createHeading("Lexicon, for this form of the word"), formChips] : []),
    ...(phrases.length ? renderPhrases(phrases, params) : []),
  ];
  const notFoundMessage = `Not found in ${languages.get(params.source).name}. Check the spelling and the languages.`;
  setChildren($("entry"), nodes.length ? nodes : [createParagraph(notFoundMessage)]);
});

$("query").oninput = refreshView;
$("query").onkeydown = (event) => event.key !== "Enter" || event.isComposing;
