// For the page that holds the quiz: makes the quiz's iframe as tall as its content.
(() => {
  const { origin } = new URL(document.currentScript.src);
  const frames = () => [...document.querySelectorAll("iframe")].filter((frame) => frame.src.startsWith(`${origin}/`));
  addEventListener("message", (event) => {
    const frame = frames().find((one) => one.contentWindow === event.source);
    const { height, top } = event.data?.lectQuiz ?? {};
    if (frame && height > 0) Object.assign(frame.style, { boxSizing: "content-box", height: `${height}px` });
    // Only while the reader is in the quiz, and its next screen starts above the window.
    if (frame && top && document.activeElement === frame && frame.getBoundingClientRect().top < 0) frame.scrollIntoView();
  });
  for (const frame of frames()) frame.contentWindow?.postMessage("lectQuiz", "*");
})();
