const HEIGHTS = { short: 180, medium: 240, tall: 320 };
const SLIDE = { width: 960, margin: 28, scale: 2 };

// `draw` fills a group and returns its height, so that nothing is ever cut off.
function picture(width, draw) {
  const svg = d3.select(document.createElementNS(d3.ns.prefix.svg, "svg")).attr({ "font-family": FONT, "font-size": 12 });
  const height = Math.ceil(draw(svg));
  return svg.attr({ width, height, viewBox: `0 0 ${width} ${height}` }).node();
}

function chart(group, plot, width, stretch = 1) {
  const spec = JSON.parse(plot.dataset.chart);
  return CHARTS[spec.type](group, spec, width, stretch * HEIGHTS[plot.dataset.size]);
}

// A saved chart stands alone: it says what it shows, whose data that is, and for what period.
function slide(figure) {
  const { width, margin } = SLIDE;
  const said = (element) => element?.textContent.trim() ?? "";
  const figures = [...(figure.closest(".card")?.querySelectorAll(".figures div") ?? [])];
  return picture(width, (svg) => {
    let top = margin;
    const paragraph = (text, size, weight, fill) => wrapped(text, width - 2 * margin, size, weight).forEach((line) => {
      write(svg, line, margin, top + size / 2, { "font-size": size, "font-weight": weight, fill });
      top += 1.45 * size;
    });
    svg.append("rect").attr({ width: "100%", height: "100%", fill: PAPER });
    paragraph(said(figure.querySelector("h3")), 19, 600, INK);
    paragraph(figures.map((one) => `${said(one.lastChild)} ${said(one.firstChild)}`).join(" · "), 13, 400, INK);
    paragraph(said(figure.querySelector("figcaption") ?? figure.closest("section").querySelector(".lead")), 13, 400, MUTED);
    top += 26 + chart(moved(svg, margin, top + 12), figure.querySelector(".plot"), width - 2 * margin, 1.3);
    paragraph([...document.querySelectorAll("h1, .facts, .synthetic")].map(said).join(" · "), 12, 400, MUTED);
    return top + margin - 8;
  });
}

// The picture has no style sheet, so each token becomes its colour in the light theme.
async function save(figure) {
  const [svg, light] = [slide(figure), getComputedStyle(document.querySelector(".light"))];
  for (const attribute of [...svg.querySelectorAll("*")].flatMap((element) => [...element.attributes])) {
    attribute.value = attribute.value.replace(/^var\((.*)\)$/, (_, token) => light.getPropertyValue(token));
  }
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg).replace(/[\0-\x08\x0b-\x1f]/g, " "))}`;
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: SLIDE.scale * image.width, height: SLIDE.scale * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  Object.assign(document.createElement("a"), { href: canvas.toDataURL("image/png"), download: `${figure.dataset.file}.png` }).click();
}

function drawAll() {
  const plots = [...document.querySelectorAll(".plot")].filter((plot) => !plot.closest("details:not([open])"));
  for (const [plot, width] of plots.map((one) => [one, one.clientWidth])) {
    if (width && width !== plot.firstChild?.viewBox.baseVal.width) plot.replaceChildren(picture(width, (svg) => chart(svg, plot, width)));
  }
}
drawAll();
addEventListener("resize", drawAll);
addEventListener("toggle", drawAll, true);

for (const figure of document.querySelectorAll("figure")) {
  figure.querySelector(".save").addEventListener("click", () => save(figure));
}

// In the console's sandboxed frame, a browser does not follow a link within the page.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const section = document.querySelector(link.getAttribute("href"));
    section.querySelector(":scope > details")?.setAttribute("open", "");
    section.scrollIntoView();
  });
}

// In the console's frame, the key that closes it would stop here.
addEventListener("keydown", ({ key }) => key === "Escape" && parent.postMessage("escape", "*"));
