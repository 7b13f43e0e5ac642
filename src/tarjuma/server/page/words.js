// The words in the Translate view: alignment highlights, OOV words and the menu of alternatives.

import { $, createElement, createNote, createText, findNavigationTarget, setChildren } from "./shared.js";

const [sourceInput, mirror, targetPane, menu] = ["source", "mirror", "target", "alternatives"].map($);
const SELECTED_ORIGIN = "your choice"; // of an alternative that the user selected
const USER_ORIGINS = new Set(["correction", "learned", "glossary", SELECTED_ORIGIN]);
const IN_VOCABULARY_ORIGINS = new Set(["phrase table", "lexicon", "protected", "quantity", ...USER_ORIGINS]);
const HINT = "Point at a word to see its counterpart. Click it for alternatives.";
const MAX_OOV_WORDS_SHOWN = 12; // per origin

let languagePair, onSelect;
let targetFragments = []; // the translation: spans, and the strings between them
let sourceWords = []; // {node, start, end}, with offsets in UTF-16 code units as in a textarea
let highlightedNodes = []; // the active word first
const alignedNodesByNode = new WeakMap(); // for the words of both sides
const spanByNode = new WeakMap();

const isOov = (span) => !IN_VOCABULARY_ORIGINS.has(span.origin) && /\p{L}/u.test(span.source);
const formatOrigin = (origin) => (origin === "copy" ? "left as it is" : origin);
const hasOverlap = (left, right) => left[0] < right[1] && right[0] < left[1];
export const getTargetText = () => targetFragments.map((fragment) => fragment.target ?? fragment).join("");

/** Return a function that converts a range of `text` from the server's code points to UTF-16 code units. */
function createRangeConverter(text) {
  const offsets = [0];
  for (const character of text) offsets.push(offsets.at(-1) + character.length);
  return (range) => range.map((index) => offsets[index]);
}

/**
 * Return `text` as an array in which each [start, end, value] of the sorted `ranges` is replaced
 * by `replace(substring, start, end, value)`. A range that overlaps the previous one is skipped.
 */
function replaceRanges(text, ranges, replace) {
  const fragments = [];
  let offset = 0;
  for (const [start, end, value] of ranges) {
    if (start < offset) continue;
    fragments.push(text.slice(offset, start), replace(text.slice(start, end), start, end, value));
    offset = end;
  }
  return [...fragments, text.slice(offset)];
}

const findWordRanges = (text, offset = 0) =>
  [...text.matchAll(/\S+/g)].map(({ 0: word, index }) => [offset + index, offset + index + word.length]);

function renderSource(text, spans) {
  const ranges = spans.flatMap((span) =>
    span.source_ranges.flatMap(([start, end]) =>
      findWordRanges(text.slice(start, end), start).map((range) => [...range, span]),
    ),
  );
  sourceWords = [];
  const createWordNode = (word, start, end, span) => {
    const sourceWord = { node: createElement("span", { class: "word" }, word), start, end };
    spanByNode.set(sourceWord.node, span);
    span.sourceWords.push(sourceWord);
    sourceWords.push(sourceWord);
    return sourceWord.node;
  };
  ranges.sort((left, right) => left[0] - right[0]);
  setChildren(mirror, [...replaceRanges(text, ranges, createWordNode), "\n"]);
}

/** Return the word nodes and spaces of `span.target`. An unaligned word aligns to the whole span. */
function createTargetNodes(span) {
  const [offset, nodes] = [span.target_range[0], []];
  const originClass = isOov(span) ? "oov" : USER_ORIGINS.has(span.origin) ? "user-defined" : "";
  const targetsBySource = new Map(span.sourceWords.map(({ node }) => [node, []]));
  const fragments = replaceRanges(span.target, findWordRanges(span.target), (word, start, end) => {
    const attributes = { class: `word ${originClass}`, role: "button", tabindex: -1, "aria-haspopup": "menu" };
    const node = createElement("span", attributes, word);
    const links = span.links.filter((link) => hasOverlap(link.target_range, [offset + start, offset + end]));
    const sourceNodes = span.sourceWords
      .filter(({ start, end }) => links.some((link) => hasOverlap(link.source_range, [start, end])))
      .map((sourceWord) => sourceWord.node);
    sourceNodes.forEach((sourceNode) => targetsBySource.get(sourceNode).push(node));
    if (isOov(span)) node.title = `Guessed: ${formatOrigin(span.origin)}`;
    alignedNodesByNode.set(node, sourceNodes.length ? sourceNodes : [...targetsBySource.keys()]);
    spanByNode.set(node, span);
    nodes.push(node);
    return node;
  });
  targetsBySource.forEach((targetNodes, node) => alignedNodesByNode.set(node, targetNodes.length ? targetNodes : nodes));
  span.nodes = nodes;
  return fragments;
}

function renderTarget() {
  setChildren(targetPane, targetFragments.flatMap((fragment) => (fragment.origin ? createTargetNodes(fragment) : fragment)));
  targetPane.querySelector(".word")?.setAttribute("tabindex", 0);
  const oovSpans = targetFragments.filter((fragment) => fragment.origin && isOov(fragment));
  const createItem = ([origin, spans]) => {
    const texts = [...new Set(spans.map((span) => span.target))];
    const overflowLabel = texts.length > MAX_OOV_WORDS_SHOWN ? [`+${texts.length - MAX_OOV_WORDS_SHOWN}`] : [];
    const textNodes = texts.slice(0, MAX_OOV_WORDS_SHOWN).map((text) => createText(text, languagePair.target));
    return createElement("li", {}, createNote(formatOrigin(origin)), ...textNodes, ...overflowLabel);
  };
  setChildren($("oov-words"), [...Map.groupBy(oovSpans, (span) => span.origin)].map(createItem));
  highlightWord(null);
}

/** Render a response of /api/explain. `selectCallback` is called when the user selects an alternative. */
export function renderExplanation(explanation, direction, selectCallback) {
  [languagePair, onSelect] = [direction, selectCallback];
  const [convertSourceRange, convertTargetRange] = [explanation.source, explanation.translation].map(createRangeConverter);
  const spans = explanation.spans.map((span) => ({
    ...span,
    source_ranges: span.source_ranges.map(convertSourceRange),
    target_range: convertTargetRange(span.target_range),
    links: span.links.map((link) => ({
      source_range: convertSourceRange(link.source_range),
      target_range: convertTargetRange(link.target_range),
    })),
    sourceWords: [],
    candidates: [{ text: span.target, origin: span.origin }, ...span.alternatives],
  }));
  const targetRanges = spans.map((span) => [...span.target_range, span]);
  targetFragments = replaceRanges(explanation.translation, targetRanges, (_text, _start, _end, span) => span);
  menu.hidden = true;
  targetPane.classList.remove("stale");
  renderSource(explanation.source, spans);
  renderTarget();
}

/** Mirror the new source `text`, and dim the previous translation until the next one arrives. */
export function markStale(text) {
  sourceWords = [];
  mirror.textContent = `${text}\n`;
  targetPane.classList.add("stale");
}

/** Highlight `node` and its aligned words. If it is not a word, clear the highlight. */
function highlightWord(node) {
  const span = node && spanByNode.get(node);
  if (span && node === highlightedNodes[0]) return;
  highlightedNodes.forEach(({ classList }) => classList.remove("highlighted"));
  highlightedNodes = span ? [node, ...(alignedNodesByNode.get(node) ?? [])] : [];
  highlightedNodes.forEach(({ classList }) => classList.add("highlighted"));
  if (!span) return $("detail").replaceChildren(targetPane.textContent ? HINT : "");
  const originLabel = isOov(span) ? `guessed: ${formatOrigin(span.origin)}` : span.origin;
  const [source, target] = ["source", "target"].map((side) => createText(span[side], languagePair[side]));
  $("detail").replaceChildren(source, "→", target, `· ${originLabel}`);
}

function openMenu(node) {
  const span = spanByNode.get(node);
  if (!span) return;
  const candidatesByText = Map.groupBy(span.candidates, (candidate) => candidate.text);
  const createItem = ([text, [candidate]], index) => {
    const selectCandidate = () => {
      if (text !== span.target) {
        Object.assign(span, { target: text, origin: index ? SELECTED_ORIGIN : candidate.origin, links: [] });
        renderTarget();
        onSelect();
      }
      (node.isConnected ? node : span.nodes[0]).focus();
    };
    const attributes = { role: "menuitemradio", "aria-checked": text === span.target, tabindex: -1, click: selectCandidate };
    return createElement("button", attributes, createText(text, languagePair.target), createNote(formatOrigin(candidate.origin)));
  };
  setChildren(menu, [...candidatesByText].map(createItem));
  menu.hidden = false;
  menu.opener = node;
  const box = node.getBoundingClientRect();
  const left = targetPane.dir === "rtl" ? box.right - menu.offsetWidth : box.left;
  const maxLeft = document.documentElement.clientWidth - menu.offsetWidth - 8;
  menu.style.left = `${scrollX + Math.max(8, Math.min(left, maxLeft))}px`;
  menu.style.top = `${scrollY + box.bottom + 6}px`;
  menu.querySelector("[aria-checked=true]").focus();
}

function highlightWordAtCaret() {
  const offset = sourceInput.selectionStart;
  highlightWord(sourceWords.find(({ start, end }) => start <= offset && offset <= end)?.node);
}

sourceInput.onpointermove = ({ clientX, clientY }) =>
  highlightWord(document.elementsFromPoint(clientX, clientY).find((node) => spanByNode.has(node)));
sourceInput.onclick = sourceInput.onkeyup = highlightWordAtCaret;
sourceInput.onmouseleave = targetPane.onmouseleave = () => highlightWord(menu.hidden ? document.activeElement : menu.opener);
targetPane.onpointerover = (event) => highlightWord(event.target);
targetPane.onclick = (event) => getSelection().isCollapsed && openMenu(event.target);
targetPane.addEventListener("focusin", (event) => {
  targetPane.querySelector("[tabindex='0']").tabIndex = -1;
  event.target.tabIndex = 0;
  highlightWord(event.target);
});
targetPane.onkeydown = (event) => {
  if (["Enter", " ", "ArrowDown"].includes(event.key)) {
    event.preventDefault();
    return openMenu(event.target);
  }
  const nextKey = targetPane.matches(":dir(rtl)") ? "ArrowLeft" : "ArrowRight";
  findNavigationTarget(event, [...targetPane.children], nextKey)?.focus();
};
menu.onpointerdown = (event) => event.preventDefault(); // otherwise Safari moves the focus out of the menu
menu.onkeydown = (event) => {
  if (event.key === "Escape" || event.key === "Tab") menu.opener.focus();
  findNavigationTarget(event, [...menu.children], "ArrowDown")?.focus();
};
menu.addEventListener("focusout", (event) => (menu.hidden = !menu.contains(event.relatedTarget)));
