// A sortable, paged table. dashboard/table.py describes its cells; React writes them all as text.
window.aucwatch = window.aucwatch || {};

(() => {
  const h = React.createElement;
  const collator = new Intl.Collator(undefined, { numeric: true });

  const sparkline = (values) => {
    const known = values.filter((value) => value !== null);
    const low = Math.min(...known);
    const span = Math.max(...known) - low;
    const path = values.map((value, i) => {
      if (value === null) return "";
      const point = `${1 + (62 * i) / Math.max(values.length - 1, 1)} ${span ? 20 - (18 * (value - low)) / span : 11}`;
      return i && values[i - 1] !== null ? `L${point}` : `M${point}h0`;
    });
    return h("svg", { className: "spark", viewBox: "0 0 64 22", "aria-hidden": true }, h("path", { d: path.join("") }));
  };

  const correlation = ([low, middle, high], tone) => {
    const x = (r) => 44 + 40 * r;
    return h(
      "svg",
      { className: `correlation ${tone}`, viewBox: "0 0 88 16", "aria-hidden": true },
      h("path", { className: "scale", d: "M4 8H84M44 2V14" }),
      h("path", { className: "range", d: `M${x(low)} 8H${x(high)}` }),
      h("circle", { cx: x(middle), cy: 8, r: 3.5 }),
    );
  };

  const strip = (days) =>
    h(
      "span",
      { className: "strip" },
      days.map(({ tone, title, href }, key) => h("a", { key, className: tone, title, href, "aria-label": title })),
    );

  const content = ({ text, href, tone, colour, note, hint, spark, interval, days }) => [
    h(
      "div",
      { key: "main", className: "cell", title: hint },
      colour && h("i", { className: "swatch", style: { background: colour } }),
      text && h(href ? "a" : "span", { href, className: tone && `badge ${tone}` }, text),
      spark && sparkline(spark),
      interval && correlation(interval, tone),
      days && strip(days),
    ),
    note && h("div", { key: "note", className: "note" }, note),
  ];

  const sorted = (rows, { column, sign }) =>
    rows.toSorted((first, second) => {
      const [a, b] = [first[column].order ?? null, second[column].order ?? null];
      if (a === null || b === null) return (a === null) - (b === null);
      return sign * (typeof a === "number" ? a - b : collator.compare(a, b));
    });

  aucwatch.Table = ({ id, columns, rows, pageSize }) => {
    const [sort, setSort] = React.useState(null);
    const [page, setPage] = React.useState(0);
    React.useEffect(() => setPage(0), [rows.length]);

    const column = columns.findIndex(({ key }) => key === sort?.key);
    const start = Math.min(page, Math.ceil(rows.length / pageSize) - 1) * pageSize;
    const shown = (column < 0 ? rows : sorted(rows, { ...sort, column })).slice(start, start + pageSize);

    const heading = ({ key, title, hint, style }) => {
      const sign = sort?.key === key ? sort.sign : 0;
      const onClick = () => {
        setSort({ key, sign: sign === 1 ? -1 : 1 });
        setPage(0);
      };
      const order = sign ? (sign === 1 ? "ascending" : "descending") : undefined;
      return h("th", { key, className: style, "aria-sort": order }, h("button", { onClick, title: hint }, title));
    };
    const row = (cells, key) =>
      h("tr", { key }, cells.map((cell, i) => h("td", { key: i, className: columns[i].style }, content(cell))));
    const turn = (text, step, disabled) => h("button", { disabled, onClick: () => setPage(page + step) }, text);

    return h(
      "div",
      { id, className: "table" },
      h(
        "div",
        { className: "table-scroll" },
        h("table", null, h("thead", null, h("tr", null, columns.map(heading))), h("tbody", null, shown.map(row))),
      ),
      rows.length > pageSize &&
        h(
          "div",
          { className: "pager" },
          `${start + 1}–${start + shown.length} of ${rows.length}`,
          turn("Previous", -1, start === 0),
          turn("Next", 1, start + pageSize >= rows.length),
        ),
    );
  };
})();
