// The URL is the only state. Every control changes it, and dcc.Location then asks the server for the page.
window.aucwatch = window.aucwatch || {};
window.dash_clientside = Object.assign(window.dash_clientside || {}, { aucwatch });

aucwatch.go = (href) => {
  const target = new URL(href, location.href);
  const subject = (url) => `${url.pathname} ${new URLSearchParams(url.search).get("id")}`;
  if (subject(target) !== subject(location)) scrollTo(0, 0);
  history.pushState(null, "", target);
  dispatchEvent(new PopStateEvent("popstate"));
};

aucwatch.withParams = (href, params) => {
  const url = new URL(href, location.href);
  for (const [name, value] of Object.entries(params)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url;
};

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([download])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  aucwatch.go(link.href);
});

// Dragging across a chart of days sets the period.
aucwatch.zoom = (change) => {
  const edge = (side) =>
    Object.entries(change || {}).find(([key]) => /^xaxis\d*\.range/.test(key) && key.endsWith(`[${side}]`));
  if (!edge(0) || !edge(1)) return;
  const [from, to] = [0, 1].map((side) => edge(side)[1].slice(0, 10));
  aucwatch.go(aucwatch.withParams(location.href, { from, to, days: null }));
};

// Plotly would take a swipe for a zoom, and leave a phone unable to scroll past a chart.
document.addEventListener(
  "touchstart",
  (event) => event.target.closest(".js-plotly-plot") && event.stopPropagation(),
  { capture: true, passive: true },
);
