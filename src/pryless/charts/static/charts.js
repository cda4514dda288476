// Draws every <div data-chart> from an ECharts option: the JSON in its <script type="application/json">
// child, or at its data-src URL. The page's CSS gives the element a height.
//
// JSON can't hold functions, so these keys stand in for them:
//   on a data item, "tip" is the tooltip's text and "link" is the page that a click opens;
//   on a series, "tips" lists the tooltips in the data's order;
//   on a series, "linkTemplate" is a URL whose {id} is filled from the series' "ids" array.
(() => {
  "use strict";

  const PALETTES = {
    light: { text: "#1f2933", faint: "#52606d", rule: "#dfe3e8", paper: "#ffffff" },
    dark: { text: "#e4e7eb", faint: "#9aa5b1", rule: "#39424e", paper: "#1f2630" },
  };
  // Okabe and Ito's colours, which stay distinct with colour blindness.
  const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8a8f98"];
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const drawn = new Map();

  function theme() {
    const { text, faint, rule, paper } = prefersDark.matches ? PALETTES.dark : PALETTES.light;
    const { fontFamily } = getComputedStyle(document.body);
    const axis = {
      axisLine: { lineStyle: { color: faint } },
      axisLabel: { color: faint },
      nameTextStyle: { color: faint },
      splitLine: { lineStyle: { color: rule } },
    };
    return {
      color: COLOURS,
      backgroundColor: "transparent",
      textStyle: { color: text, fontFamily },
      legend: { textStyle: { color: text } },
      visualMap: { textStyle: { color: faint } },
      tooltip: { backgroundColor: paper, borderColor: rule, textStyle: { color: text } },
      graph: { label: { color: text } },
      categoryAxis: axis,
      valueAxis: axis,
      timeAxis: axis,
    };
  }

  const seriesOf = (option, point) => option.series[point.seriesIndex] ?? {};

  function linkOf(option, point) {
    const series = seriesOf(option, point);
    const id = series.ids?.[point.dataIndex];
    if (series.linkTemplate && id !== undefined) {
      return series.linkTemplate.replace("{id}", encodeURIComponent(id));
    }
    return point.data?.link;
  }

  function tipOf(option, point) {
    const series = seriesOf(option, point);
    const name = series.ids?.[point.dataIndex] ?? (point.name || series.name);
    const tip =
      point.data?.tip ??
      series.tips?.[point.dataIndex] ??
      [name, [].concat(point.value ?? []).join(", ")].filter(Boolean).join("\n");
    // ECharts reads {name|text} as styling; a zero-width space keeps such text as it was written.
    return String(tip).replaceAll("{", "{\u200b");
  }

  function paint(element, option) {
    drawn.get(element)?.chart.dispose();
    const chart = echarts.init(element, theme());
    // HTML tooltips need inline styles, which the pages' Content-Security-Policy forbids.
    const tooltip = { confine: true, ...option.tooltip, renderMode: "richText" };
    if (tooltip.trigger !== "axis") tooltip.formatter ??= (point) => tipOf(option, point);
    chart.setOption({ animation: false, ...option, tooltip });
    chart.on("click", (point) => {
      const link = linkOf(option, point);
      if (link && new URL(link, location.href).origin === location.origin) location.assign(link);
    });
    drawn.set(element, { chart, option });
    element.dataset.chart = "drawn";
  }

  const resizing = new ResizeObserver((entries) => {
    for (const { target } of entries) drawn.get(target)?.chart.resize();
  });

  async function optionOf(element) {
    if (!element.dataset.src) return JSON.parse(element.querySelector("script").textContent);
    const response = await fetch(element.dataset.src, { headers: { Accept: "application/json" } });
    const body = await response.json();
    if (!response.ok) throw Object.assign(new Error(`The server answered ${response.status}`), { detail: body.detail });
    return body;
  }

  async function draw(element) {
    element.dataset.chart = "loading";
    try {
      paint(element, await optionOf(element));
      resizing.observe(element);
    } catch (error) {
      element.dataset.chart = "failed";
      element.textContent = error.detail ?? "This chart could not be drawn. Reload the page to try again.";
      console.error(error);
    }
  }

  function drawAll() {
    for (const [element, { chart }] of drawn) {
      if (element.isConnected) continue;
      resizing.unobserve(element);
      chart.dispose();
      drawn.delete(element);
    }
    for (const element of document.querySelectorAll("[data-chart]")) {
      if (!["loading", "drawn", "failed"].includes(element.dataset.chart)) draw(element);
    }
  }

  function repaintAll() {
    for (const [element, { option }] of [...drawn]) paint(element, option);
  }

  prefersDark.addEventListener("change", repaintAll);
  document.addEventListener("htmx:after:settle", drawAll);
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", drawAll);
  else drawAll();
})();
