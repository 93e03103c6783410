// A saved chart carries its title, and says so if the data is synthetic.
function savePicture(figure, canvas) {
  const scale = Chart.defaults.devicePixelRatio;
  const [margin, head] = [16 * scale, 44 * scale];
  const picture = document.createElement("canvas");
  Object.assign(picture, { width: canvas.width + 2 * margin, height: canvas.height + head + margin });
  const pen = picture.getContext("2d");
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, picture.width, picture.height);
  Object.assign(pen, { fillStyle: INK, font: `600 ${15 * scale}px ${Chart.defaults.font.family}` });
  const warning = document.querySelector(".synthetic") ? " (synthetic data)" : "";
  pen.fillText(figure.querySelector("h3").textContent + warning, margin, 28 * scale, canvas.width);
  pen.drawImage(canvas, margin, head);
  const link = document.createElement("a");
  Object.assign(link, { href: picture.toDataURL("image/png"), download: `${figure.dataset.file}.png` }).click();
}

for (const figure of document.querySelectorAll("figure")) {
  const canvas = figure.querySelector("canvas");
  const spec = JSON.parse(canvas.dataset.chart);
  new Chart(canvas, CHARTS[spec.type](spec));
  figure.querySelector(".save").addEventListener("click", () => savePicture(figure, canvas));
}

// In the console's sandboxed frame, a browser does not follow a link within the page.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}

// In the console's frame, the key that closes it would stop here.
addEventListener("keydown", ({ key }) => key === "Escape" && parent.postMessage("escape", "*"));
