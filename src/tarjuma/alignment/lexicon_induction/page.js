"use strict";
const PAGE_SIZE = 100;
const NO_MATCH = 4;
const getElement = (selector) => document.querySelector(selector);
const { languages, entries: rows, examples } = JSON.parse(getElement("#data").textContent);
const respellings = languages.flatMap((language) => Object.entries(language.respellings));

// Search ignores case, accents, Arabic vowel marks, nuktas, joiners and variant letters.
function normalizeText(text) {
  text = text.normalize("NFKC");
  for (const [variant, canonical] of respellings) text = text.replaceAll(variant, canonical);
  return text.toLowerCase().normalize("NFD")
    .replace(/[\u0300-\u036f\u064b-\u0652\u0670\u093c\u09bc\u0a3c\p{Cf}]/gu, "")
    .replace(/[\s-]+/g, " ").replaceAll("’", "'").trim();
}

const entries = rows.map(([source, target, confidence, count, pTarget, pSource, pos, name, cognate, exampleId]) => (
  { source, target, confidence, count, pTarget, pSource, pos, name, cognate, exampleId }
));
const isPhrase = (entry) => /[ -]/.test(entry.source);
const kindFilters = {
  all: () => true,
  words: (entry) => !isPhrase(entry),
  phrases: isPhrase,
  names: (entry) => entry.name,
  cognates: (entry) => entry.cognate,
};
let matchingEntries = [];

// String children become text nodes, so corpus text is never parsed as markup.
function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const createLanguageCell = (side, ...children) => createElement("div", { lang: languages[side].tag, dir: "auto" }, ...children);

function highlightTerm(sentence, term) {
  const escapedTerm = term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const match = new RegExp(`(?<![\\p{L}\\p{M}])${escapedTerm}(?![\\p{L}\\p{M}])`, "iu").exec(sentence);
  if (!match) return [sentence];
  return [sentence.slice(0, match.index), createElement("mark", {}, match[0]), sentence.slice(match.index + match[0].length)];
}

function renderEntry(entry, previousEntry) {
  const terms = [entry.source, entry.target];
  const cognateLabel = entry.cognate === "sound" ? "cognate" : entry.cognate;
  const labels = [entry.confidence.toFixed(2), `${entry.count}×`, entry.pos, entry.name && "name", cognateLabel];
  return createElement("details", { className: previousEntry?.source === entry.source ? "repeated" : "" },
    createElement("summary", {},
      ...terms.map((term, side) => createLanguageCell(side, term)),
      createElement("small", {},
        createElement("meter", { value: entry.confidence, title: "Confidence" }), labels.filter(Boolean).join(" · "))),
    createElement("div", { className: "example" },
      ...terms.map((term, side) => createLanguageCell(side, ...highlightTerm(examples[entry.exampleId][side], term))),
      createElement("small", {},
        `p(target | source) ${entry.pTarget}`, createElement("br"), `p(source | target) ${entry.pSource}`)));
}

function renderNextPage() {
  const start = getElement("main").childElementCount;
  getElement("main").append(...matchingEntries.slice(start, start + PAGE_SIZE).map((entry, index) => (
    renderEntry(entry, matchingEntries[start + index - 1])
  )));
  getElement("#more").hidden = start + PAGE_SIZE >= matchingEntries.length;
}

// Returns 0 for an exact match, 1 for a prefix, 2 for a later word's prefix, 3 for a substring, or NO_MATCH.
function computeMatchRank(entry, query) {
  if (!query) return 0;
  entry.searchKeys ??= [normalizeText(entry.source), normalizeText(entry.target)];
  return Math.min(...entry.searchKeys.map((key) => (
    key === query ? 0 : key.startsWith(query) ? 1 : key.includes(` ${query}`) ? 2 : key.includes(query) ? 3 : NO_MATCH
  )));
}

function updateResults() {
  const query = normalizeText(getElement("#query").value), pos = getElement("#pos").value;
  const matchesKind = kindFilters[getElement("#kind").value], sortByCount = getElement("#order").value === "count";
  for (const entry of entries) entry.matchRank = computeMatchRank(entry, query);
  matchingEntries = entries.filter((entry) => entry.matchRank < NO_MATCH && matchesKind(entry) && (!pos || entry.pos === pos));
  matchingEntries.sort((left, right) => left.matchRank - right.matchRank || (sortByCount ? right.count - left.count : 0));
  getElement("#status").textContent = `${matchingEntries.length.toLocaleString("en")} of ${entries.length.toLocaleString("en")} entries. `
    + (matchingEntries.length ? "Open one for its example." : "Try fewer letters or filters.");
  getElement("main").replaceChildren();
  renderNextPage();
}

document.title = getElement("h1").textContent = `${languages[0].name}–${languages[1].name} lexicon`;
getElement("#pos").append(...[...new Set(entries.map((entry) => entry.pos))].filter(Boolean).sort().map((pos) => new Option(pos)));
getElement("search").addEventListener("input", () => { updateResults(); scrollTo(0, 0); });
getElement("#more").addEventListener("click", renderNextPage);
updateResults();
