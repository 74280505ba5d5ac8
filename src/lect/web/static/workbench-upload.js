// Copies dropped or chosen files into the project, a request each.
import { $, api, data, send, single } from "./lect.js";

async function* filesOf(entry) {
  if (entry.isFile) return yield [entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))];
  const reader = entry.createReader();
  for (let entries; (entries = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const inner of entries) yield* filesOf(inner);
  }
}

async function upload(zone, given) {
  const files = given.filter(([name]) => !/(^|\/)(\.|~\$|Thumbs\.db$)/.test(name));
  const total = files.reduce((sum, [, file]) => sum + file.size, 0);
  if (!files.length) throw new Error("There are no files in that.");
  if (total > data.mostBytes || files.length > data.mostFiles) {
    const limits = `${data.mostBytes / 2 ** 30} GB in ${data.mostFiles.toLocaleString("en")} files`;
    throw new Error(`One drop takes ${limits} at most. Copy more into the project's folder yourself.`);
  }
  const drop = crypto.getRandomValues(new BigUint64Array(2)).join("").slice(0, 30);
  Object.assign($("uploading"), { hidden: false, max: files.length, value: 0 });
  try {
    for (const [name, file] of files) {
      await send(`upload?${new URLSearchParams({ drop, name })}`, file);
      $("uploading").value += 1;
    }
    const { added } = await api("uploaded", { drop, as_corpus: "corpus" in zone.dataset });
    const next = zone.dataset.drop;
    location.assign(next.endsWith("=") ? next + encodeURIComponent(added[0]) : next);
  } finally {
    $("uploading").hidden = true;
  }
}

const zone = () => document.querySelector("[data-drop]");

addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  const files = [...target.files].map((file) => [file.webkitRelativePath || file.name, file]);
  target.value = "";
  single(() => upload(zone(), files))();
});

for (const type of ["dragover", "dragleave"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone()?.classList.toggle("over", type === "dragover");
  });
}

addEventListener("drop", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  if (!zone()) return;
  zone().classList.remove("over");
  zone().closest("details")?.setAttribute("open", "");
  // The items are gone once this event is over.
  const items = [...event.dataTransfer.items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  single(async () => {
    const files = [];
    for (const [entry, file] of items) {
      if (entry) for await (const pair of filesOf(entry)) files.push(pair);
      else if (file) files.push([file.name, file]);
    }
    await upload(zone(), files);
  })();
});
