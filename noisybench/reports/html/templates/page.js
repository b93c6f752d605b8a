// Shows one table at a time, and draws its charts for what is chosen.

const MOST_PICKED = 8;
const CHARTS = { rates: drawRates, cost: drawCost, curves: drawCurves, diagnostics: drawDiagnostics };
const tables = JSON.parse(document.getElementById("chart-data").textContent);
const articles = [...document.querySelectorAll("article")];
const controls = document.getElementById("controls");
const state = { seed: 0, counts: 0, picked: null };
const headingsOf = (article) => [...article.querySelectorAll("h3"), ...document.querySelectorAll("#ranks h2")];

// Keeps the choice where the new table has it too.
function offer(select, choices, wanted, usual) {
  const kept = choices.find((choice) => choice === wanted) ?? usual;
  select.replaceChildren(...choices.map((choice) => new Option(choice, choice, false, choice === kept)));
  select.parentElement.hidden = choices.length < 2;
}

// Many methods would hide one another, so at first only the table's first and the best at the chosen rate stand out.
function pickedAtFirst(view) {
  const methods = view.table.methods;
  if (methods.length <= MOST_PICKED) return methods;
  const mean = (method) => pointAt(method, view.rate)?.scores[view.metric]?.[0] ?? -1;
  return [methods[0], ...methods.slice(1).sort((a, b) => mean(b) - mean(a)).slice(0, MOST_PICKED - 1)];
}

function currentView() {
  const { table, metric, rate } = controls.elements;
  const view = { ...state, table: tables[table.value], metric: metric.selectedIndex, metricName: metric.value };
  view.rate = view.table.rates[rate.selectedIndex];
  view.picked = new Set(state.picked ?? pickedAtFirst(view));
  view.pickingNote = state.picked || view.table.methods.length <= MOST_PICKED ? "" :
    `In colour: ${view.table.methods[0].name} and the ${MOST_PICKED - 1} best others by ${view.metricName} at ${rateText(view)}. Click a name to change that.`;
  view.set = (changes) => {
    Object.assign(state, changes);
    redrawInPlace();
  };
  view.pick = (picked) => view.set({ picked });
  return view;
}

// The choices are kept in the address, for reload and Back. A table goes by its name, as a running grid adds others.
function address(more = {}) {
  const { table, metric, rate } = controls.elements;
  return `#${new URLSearchParams({ table: table.selectedOptions[0].text, metric: metric.value, rate: rate.value, ...more })}`;
}

function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const chosen = controls.elements.table;
  const index = Math.max(0, [...chosen.options].findIndex((option) => option.text === asked.get("table")));
  const sameTable = index === chosen.selectedIndex;
  chosen.selectedIndex = index;
  showTable(asked.get("metric"), asked.get("rate"), sameTable);
  headingsOf(articles[index])[parseInt(asked.get("section"))]?.scrollIntoView();
}

function draw() {
  const [view, article] = [currentView(), articles[controls.elements.table.value]];
  for (const section of article.querySelectorAll("[data-chart]")) {
    section.hidden = false;
    section.replaceChildren();
    CHARTS[section.dataset.chart](section, view);
    section.hidden = !section.children.length;
  }
  const links = headingsOf(article).map((heading, section) =>
    html("a", { href: address({ section }) }, heading.textContent.split(", at ")[0]));
  Object.assign(article.querySelector("nav"), { hidden: false }).replaceChildren(...links);
}

// Drawing replaces the control that asked for it, so its successor takes the focus, and the page stays where it was.
function redrawInPlace() {
  const [section, top] = [document.activeElement.closest("[data-chart]"), scrollY];
  const inputs = () => [...(section?.querySelectorAll("button, select") ?? [])];
  const place = inputs().indexOf(document.activeElement);
  draw();
  scrollTo(scrollX, top);
  inputs()[place]?.focus({ preventScroll: true });
}

function showTable(wantedMetric, wantedRate, sameTable = false) {
  const { table: chosen, metric, rate } = controls.elements;
  const table = tables[chosen.value];
  const measured = table.metrics.filter((_, i) => table.methods.some((method) => method.points.some((point) => point.scores[i])));
  const rates = table.rates.map(plain);
  articles.forEach((article, i) => (article.hidden = i !== chosen.selectedIndex));
  offer(metric, table.metrics, wantedMetric, measured.includes("mAP") ? "mAP" : measured[0]);
  offer(rate, rates, wantedRate, rates[Math.floor(rates.length / 2)]);
  if (!sameTable) Object.assign(state, { seed: 0, picked: null });
  draw();
}

document.querySelectorAll("table.board").forEach(makeSortable);
if (tables.length) {
  controls.hidden = false;
  controls.onchange = (event) => {
    const { metric, rate } = controls.elements;
    event.target.name === "table" ? showTable(metric.value, rate.value) : redrawInPlace();
    history.pushState(null, "", address());
  };
  addEventListener("popstate", followAddress);
  followAddress();
  let drawnWidth = innerWidth;
  addEventListener("resize", () => {
    if (innerWidth !== drawnWidth) redrawInPlace();
    drawnWidth = innerWidth;
  });
}
