// Draws each figure when it is first shown. The body is aria-busy until all are drawn.
"use strict";

const CHART_OPTIONS = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["toImage", "resetScale2d"]],
  toImageButtonOptions: { format: "svg" },
};

async function loadPlotly() {
  const packed = new Blob([unpack(document.getElementById("plotly").textContent, Uint8Array)]);
  const text = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).text();
  document.head.append(Object.assign(document.createElement("script"), { text }));
}
const plotlyLoaded = loadPlotly();

async function drawShown() {
  document.body.ariaBusy = "true";
  await plotlyLoaded;
  for (const element of document.querySelectorAll(".waiting")) {
    if (!element.checkVisibility() || !element.classList.replace("waiting", "drawn")) continue;
    const content = JSON.parse(element.querySelector("script").textContent);
    if (element.matches(".maps")) drawMaps(element, content);
    else await Plotly.newPlot(element, content.data, content.layout, CHART_OPTIONS);
    await new Promise((resume) => setTimeout(resume));
  }
  repaint();
  document.body.ariaBusy = "false";
}

for (const choice of document.querySelectorAll(".choice")) {
  const select = choice.querySelector("select");
  select.onchange = () => {
    [...choice.children].slice(1).forEach((option, i) => (option.hidden = i !== select.selectedIndex));
    drawShown();
  };
}
for (const details of document.querySelectorAll("details")) details.ontoggle = drawShown;
drawShown();
