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
