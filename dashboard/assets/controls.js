// The browser's own select and date inputs, which suit phones, writing straight to the URL.
window.aucwatch = window.aucwatch || {};

aucwatch.Filter = ({ label, name, value, href, options, min, max }) => {
  const h = React.createElement;
  const [shown, setShown] = React.useState(value);
  React.useEffect(() => setShown(value), [value, href]);

  const onChange = ({ target }) => {
    setShown(target.value);
    // A date passes through years such as 0002 while it is typed.
    if (options || (target.value && target.validity.valid)) {
      aucwatch.go(aucwatch.withParams(href, { [name]: target.value }));
    }
  };
  const shared = { name, value: shown, onChange, "aria-label": label };
  const input = options
    ? h("select", shared, options.map(([key, text]) => h("option", { key, value: key }, text)))
    : h("input", { ...shared, type: "date", min, max });
  return h("label", { className: "filter" }, h("span", { className: "filter-name" }, label), input);
};

// The server works out every step of the threshold slider; this only shows the chosen one.
aucwatch.showThreshold = (index, steps) => {
  const step = steps[index];
  history.replaceState(null, "", aucwatch.withParams(location.href, { threshold: String(step.threshold) }));
  const roc = new dash_clientside.Patch()
    .assign(["data", 0, "x"], [step.false_positive_rate])
    .assign(["data", 0, "y"], [step.true_positive_rate]);
  return [step.texts, roc.build()];
};
