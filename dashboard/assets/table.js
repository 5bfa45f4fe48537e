// A sortable, paged table. components/table.py describes its cells; React writes them all as text.
window.aucwatch = window.aucwatch || {};

(() => {
  const h = React.createElement;
  const collator = new Intl.Collator(undefined, { numeric: true });

  const textStyle = (tone, shade, faint) => (tone ? `badge ${tone}` : shade ? `shaded ${shade}` : faint && "note");

  const content = ({ text, href, tone, shade, faint, colour, aside, note, hint, spark, interval, days }) => [
    h(
      "div",
      { key: "main", className: "cell", title: hint },
      colour && h("i", { className: "swatch", style: { background: colour } }),
      text && h(href ? "a" : "span", { href, className: textStyle(tone, shade, faint) }, text),
      aside && h("span", { className: "aside" }, aside),
      spark && aucwatch.sparkline(spark),
      interval && aucwatch.correlation(interval, tone),
      days && aucwatch.strip(days),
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
    const data = (cell, i) => h("td", { key: i, className: columns[i].style, "aria-current": cell.current }, content(cell));
    const row = (cells, key) => h("tr", { key }, cells.map(data));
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
