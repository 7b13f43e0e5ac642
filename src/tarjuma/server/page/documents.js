// The Document view: uploads files, and offers their translations for download.

import { $, createElement, createNote, direction, getResponse, postRequest } from "./shared.js";

export const requiresModel = true;
export function refreshView() {}

export async function uploadFiles(files) {
  const languagePair = { ...direction };
  for (const file of [...files]) {
    const nameNode = createElement("bdi", { dir: "ltr" }, file.name);
    const statusNode = createNote("Translating…");
    const item = createElement("li", {}, createElement("div", {}, nameNode, statusNode));
    $("files").prepend(item);
    const form = new FormData();
    for (const [field, value] of Object.entries({ ...languagePair, file })) form.append(field, value);
    try {
      const result = await postRequest("translate_file", form);
      // Download it now, since the server's copy expires.
      const response = await getResponse(`download_file/${result.translatedFileUrl.split("/").at(-1)}`);
      const href = URL.createObjectURL(await response.blob());
      [nameNode.textContent, statusNode.textContent] = [result.name, result.report];
      item.append(createElement("a", { href, download: result.name, class: "button primary" }, "Download"));
    } catch (error) {
      statusNode.textContent = error.message;
      statusNode.classList.add("error");
    }
  }
}

$("file").onchange = () => {
  uploadFiles($("file").files);
  $("file").value = "";
};
