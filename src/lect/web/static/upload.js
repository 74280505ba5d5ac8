import { $, guarded, saveFile, send } from "./lect.js";

const MOST_BYTES = 20 << 20;
const button = $("upload").querySelector("button");

$("upload").onsubmit = guarded(async (event) => {
  event.preventDefault();
  const [file] = $("file").files;
  if (file.size > MOST_BYTES) throw new Error("That file is larger than 20 MB. Split it, and send each part.");
  const query = new URLSearchParams([...new FormData($("upload")), ["name", file.name]]);
  const name = `${file.name.replace(/\.[^.]*$/, "")}-labelled.${query.get("format")}`;
  let outcome = "";
  button.disabled = true;
  $("upload-state").textContent = "Working…";
  try {
    saveFile(await (await send(`table?${query}`, file)).blob(), name);
    outcome = `Downloaded ${name}`;
  } finally {
    button.disabled = false;
    $("upload-state").textContent = outcome;
  }
});
