import { $, saveFile, send, showNotes, single } from "./lect.js";

const MOST_BYTES = 20 << 20;
const form = $("upload");

function show(state, notes = []) {
  $("upload-state").textContent = state;
  showNotes($("upload-notes"), notes);
  const isNamed = (label) => notes.some((note) => note.includes(`“${label.textContent}”`));
  $("reading").open ||= [...$("reading").querySelectorAll("label")].some(isNamed);
}

async function upload(file, query) {
  if (file.size > MOST_BYTES) throw new Error("That file is larger than 20 MB. Split it, and send each part.");
  const name = `${file.name.replace(/\.[^.]*$/, "")}-labelled.${query.get("format")}`;
  const reply = await (await send(`table?${query}`, file, { accept: "multipart/form-data" })).formData();
  saveFile(reply.get("table"), name);
  show(`Downloaded ${name}`, JSON.parse(reply.get("notes")));
}

form.oninput = () => show("");
form.onsubmit = single(async () => {
  const [file] = $("file").files;
  const given = [...new FormData(form)].filter(([, value]) => value);
  const each = ([name, value]) => (name === "keep" ? value.split(",") : [value]).map((part) => [name, part]);
  show("Working…");
  await upload(file, new URLSearchParams([...given.flatMap(each), ["name", file.name]])).catch((error) =>
    show("Nothing was downloaded.", [error.message]),
  );
});
