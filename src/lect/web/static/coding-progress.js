import { announce, api, guarded, single } from "./lect.js";

for (const button of document.querySelectorAll("[data-act]")) {
  button.onclick = single(async () => {
    const { act, ask } = button.dataset;
    if (ask && !confirm(ask)) return;
    await api(act, { name: button.closest("[data-name]")?.dataset.name });
    location.reload();
  });
}

for (const button of document.querySelectorAll("[data-copy]")) {
  const link = button.previousElementSibling;
  link.onfocus = () => link.select();
  button.hidden = !navigator.clipboard; // which needs HTTPS or loopback
  button.onclick = guarded(async () => {
    await navigator.clipboard.writeText(link.value);
    link.focus();
    announce("Copied.");
  });
}
