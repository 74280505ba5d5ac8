// Saves a figure as SVG or PNG, or prints it alone, from which a browser makes a PDF.
function save(address, name) {
  Object.assign(document.createElement("a"), { href: address, download: name }).click();
}

for (const button of document.querySelectorAll("[data-save]")) {
  button.hidden = false;
  button.onclick = async () => {
    const figure = button.closest("figure");
    const svg = new XMLSerializer().serializeToString(figure.querySelector("svg"));
    const address = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
    if (button.dataset.save === "svg") return save(address, `${figure.id}.svg`);
    if (button.dataset.save === "pdf") {
      figure.classList.add("alone");
      addEventListener("afterprint", () => figure.classList.remove("alone"), { once: true });
      return print();
    }
    const image = Object.assign(new Image(), { src: address });
    await image.decode();
    const canvas = Object.assign(document.createElement("canvas"), { width: 3 * image.width, height: 3 * image.height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    save(canvas.toDataURL("image/png"), `${figure.id}.png`);
  };
}

// A table that is too wide shows each row as a block, with every value under its column's name.
const PAPER_PIXELS = 760; // at the screen's size of type, which is larger than the print's
const tables = [...document.querySelectorAll(".scroll > table")];

function fit(paper) {
  for (const table of tables) {
    table.classList.remove("stacked");
    table.style.width = "min-content";
  }
  const wide = tables.filter((table) => table.offsetWidth > (paper ?? table.parentElement.clientWidth));
  for (const table of tables) table.style.width = "";
  for (const table of wide) {
    table.classList.add("stacked");
    for (const cell of table.querySelectorAll("td")) cell.dataset.column = table.tHead.rows[0].cells[cell.cellIndex].textContent;
  }
  for (const plot of document.querySelectorAll(".plot")) {
    if (plot.scrollWidth > plot.clientWidth) plot.tabIndex = 0;
    else plot.removeAttribute("tabindex");
  }
}

fit();
addEventListener("resize", () => matchMedia("print").matches || fit());
addEventListener("beforeprint", () => fit(PAPER_PIXELS));
addEventListener("afterprint", () => fit());
