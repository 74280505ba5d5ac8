// In another page's iframe, the quiz tells that page's embed.js how tall it is.

export const framed = parent !== window;
const tell = (message) => parent.postMessage({ lectQuiz: message }, "*");
const tellHeight = () => tell({ height: Math.ceil(document.body.getBoundingClientRect().height) });

export function toTop() {
  if (framed) tell({ top: true });
  scrollTo(0, 0);
}

if (framed) {
  document.documentElement.classList.add("framed");
  new ResizeObserver(tellHeight).observe(document.body);
  addEventListener("message", (event) => event.data === "lectQuiz" && tellHeight());
}
