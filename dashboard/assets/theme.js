// The system's scheme, until the reader picks one. Charts take their colours from CSS, so nothing is redrawn.
(() => {
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem("aucwatch-theme") || "";

  document.addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme || systemTheme) === "dark" ? "light" : "dark";
    localStorage.setItem("aucwatch-theme", root.dataset.theme);
  });
})();
