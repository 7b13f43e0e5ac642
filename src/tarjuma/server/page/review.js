// The Review view: rating sentences from 0 to 3, with totals by domain.

import {
  $, createElement, createRow, createText, direction, formatPercent, getJson, getResponse, postRequest, setChildren,
  showError, throttleTask,
} from "./shared.js";

export const requiresModel = true;

const RATING_LABELS = ["very poor", "partly right", "good, with few errors", "excellent"];
const PAGE_SIZE = 25;
let domain = "";
let offset = 0;
let saveQueue = Promise.resolve(); // a promise chain, so that ratings are sent in order

function openDomain(name, startOffset = 0) {
  [domain, offset] = [name, startOffset];
  return refreshView();
}

function renderTotals(totals) {
  const createDomainButton = (name) =>
    createElement("button", { dir: "auto", "aria-current": name === domain, click: () => openDomain(name) }, name);
  const createCells = (total) => [
    total.domain === null ? "All" : createDomainButton(total.domain),
    `${total.counts.reduce((sum, count) => sum + count)}/${total.sentences}`,
    ...total.counts,
    total.mean?.toFixed(2) ?? "–",
    total.good === null ? "–" : formatPercent(total.good),
  ];
  const header = createRow("th", ["Domain", "Rated", 0, 1, 2, 3, "Mean", "2 or 3"]);
  setChildren($("totals"), [header, ...totals.map((total) => createRow("td", createCells(total)))]);
}

function createSentenceItem(sentence, languagePair) {
  const showRating = (rating) => buttons.forEach((button, index) => (button.ariaPressed = index === rating));
  const saveRating = (rating) => {
    saveQueue = saveQueue
      .then(async () => {
        await postRequest("api/review/rate", { id: sentence.id, rating });
        showRating(rating);
        renderTotals((await getJson("api/review", { ...languagePair, limit: 0 })).totals);
      })
      .catch(showError);
  };
  const buttons = RATING_LABELS.map((title, rating) =>
    createElement("button", { title, "aria-label": `${rating}: ${title}`, click: () => saveRating(rating) }, rating),
  );
  const handleKeydown = (event) => {
    if (!/^[0-3]$/.test(event.key) || event.ctrlKey || event.altKey || event.metaKey) return;
    saveRating(Number(event.key));
    (event.currentTarget.nextElementSibling ?? $("next-page")).focus();
  };
  showRating(sentence.rating);
  return createElement(
    "li",
    { tabindex: -1, keydown: handleKeydown },
    createText(sentence.source, languagePair.source, "p"),
    createText(sentence.translation, languagePair.target, "p"),
    createElement("div", { class: "rating-scale", role: "group", "aria-label": "Rating" }, ...buttons),
  );
}

export const refreshView = throttleTask(async () => {
  const languagePair = { ...direction };
  const { totals } = await getJson("api/review", { ...languagePair, limit: 0 });
  const isEmpty = totals.length === 1; // only the overall total
  $("under-review").hidden = isEmpty;
  $("add-text").open ||= isEmpty;
  if (isEmpty) return;
  const domainTotal = totals.find((total) => total.domain === domain) ?? totals[0];
  if (domainTotal.domain !== domain || offset >= domainTotal.sentences) [domain, offset] = [domainTotal.domain, 0];
  const { sentences } = await getJson("api/review", { ...languagePair, domain, offset, limit: PAGE_SIZE });
  const wasPaging = $("pagination").contains(document.activeElement);
  renderTotals(totals);
  setChildren($("sentences"), sentences.map((sentence) => createSentenceItem(sentence, languagePair)));
  $("domain-name").textContent = domain;
  $("page-range").textContent = `${offset + 1}–${offset + sentences.length} of ${domainTotal.sentences}`;
  $("pagination").hidden = domainTotal.sentences <= PAGE_SIZE;
  $("previous-page").disabled = !offset;
  $("next-page").disabled = offset + PAGE_SIZE >= domainTotal.sentences;
  if (wasPaging) $("sentences").firstChild.focus();
});

$("previous-page").onclick = () => openDomain(domain, offset - PAGE_SIZE);
$("next-page").onclick = () => openDomain(domain, offset + PAGE_SIZE);
$("review-form").onsubmit = async (event) => {
  event.preventDefault();
  const name = $("domain").value.trim();
  await postRequest("api/review/add", { ...direction, domain: name, q: $("review-text").value });
  $("review-text").value = "";
  $("add-text").open = false;
  openDomain(name);
};
$("remove-domain").onclick = async () => {
  if (!confirm(`Remove the sentences and ratings of “${domain}”?`)) return;
  await postRequest("api/review/remove", { ...direction, domain });
  refreshView();
};
for (const button of document.querySelectorAll("[data-export]")) {
  button.onclick = async () => {
    const table = button.dataset.export;
    const response = await getResponse("api/review/export", { ...direction, table });
    const href = URL.createObjectURL(await response.blob());
    createElement("a", { href, download: `${table}.${direction.source}-${direction.target}.csv` }).click();
  };
}
