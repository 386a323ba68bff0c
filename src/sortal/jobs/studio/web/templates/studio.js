// The server draws every screen. This is only what a browser alone can do: charts, keys, history.
const $ = selector => document.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function enableTables() {
{% include "page.js" %}

}

function draw(root) {
  for (const place of all("[data-figure]:not(.js-plotly-plot)", root)) {
    const {data, layout} = JSON.parse(place.dataset.figure);
    layout.font = {family: getComputedStyle(place).fontFamily, size: 12, color: "#3c4654"};
    Plotly.newPlot(place, data, layout, {displayModeBar: false, responsive: true});
    if (place.id === "flow") place.scrollIntoView({block: "nearest"});
    if (place.id !== "map") continue;
    place.on("plotly_selected", lasso => lasso?.lassoPoints && select({dots: lasso.points.map(dot => dot.customdata).join()}));
    place.on("plotly_click", ({points: [dot]}) => dot.data.meta && selectSegment(dot.data.meta));
    place.on("plotly_deselect", () => select({}));
    place.on("plotly_doubleclick", () => selectSegment(null));
  }
}

function select(values) {
  const chips = all(".chips button"), at = chips.findIndex(chip => chip.dataset.segment == values.segment);
  chips.forEach((chip, own) => chip.setAttribute("aria-pressed", own === at));
  for (const row of all("#profile tr:not(.part)")) {
    [...row.cells].slice(1, -1).forEach((cell, own) => cell.classList.toggle("faded", at >= 0 && own !== at));
  }
  htmx.ajax("GET", "segments/part/selection", {source: "#selection", values});
}

function selectSegment(segment) {
  const selectedpoints = $("#map").data.map(trace => !segment ? null : trace.meta == segment ? [...trace.x.keys()] : []);
  Plotly.update($("#map"), {selectedpoints}, {selections: []});
  select(segment ? {segment} : {});
}

function complain(words) {
  Object.assign($("#trouble"), {textContent: words, hidden: !words});
}

let shown = null, scrolled = 0;
function arrive() {
  const {screen, title} = $("#app").dataset, address = new URL(screen, document.baseURI);
  // The first address holds the token, which should not stay in view.
  if (location.href !== address.href) history[shown ? "pushState" : "replaceState"](null, "", address);
  // A progress bar's page is short, so the place to come back to is the one at the click.
  if (shown !== screen) scrolled = 0;
  scrollTo(0, scrolled);
  [shown, document.title] = [screen, `${title} · sortal studio`];
  enableTables();
}

htmx.onLoad(root => {
  if (root.id === "app" || root === document.body) arrive();
  draw(root);
});
addEventListener("popstate", () => location.reload());
addEventListener("htmx:configRequest", ({detail: {headers, elt, target}}) => {
  headers["X-Seen"] = $("#app").dataset.seen;
  if (target.id === "app" && elt.id !== "progress") scrolled = "top" in elt.dataset ? 0 : scrollY;
});
addEventListener("htmx:beforeCleanupElement", ({target}) => target.matches?.(".js-plotly-plot") && Plotly.purge(target));
addEventListener("htmx:beforeSwap", () => complain(""));
addEventListener("htmx:sendError", () => complain("The studio has stopped. Your work is saved: start it again to carry on."));
addEventListener("htmx:responseError", ({detail: {xhr}}) => complain(
  xhr.status === 403 ? xhr.responseText : `That failed (${xhr.status} ${xhr.statusText}). The terminal may say why.`));

addEventListener("click", ({target}) => {
  target.closest(".toast")?.setAttribute("hidden", "");
  const button = target.closest("button");
  if (!button) return;
  const {segment, opens, closes, copy} = button.dataset;
  if (opens) document.getElementById(opens).showModal();
  if (closes !== undefined) button.closest("dialog").close();
  if (copy !== undefined) navigator.clipboard.writeText(button.previousSibling.textContent).then(() => { button.textContent = "Copied"; });
  if (segment) selectSegment(button.getAttribute("aria-pressed") === "true" ? null : segment);
  const behavior = matchMedia("(prefers-reduced-motion)").matches ? "instant" : "smooth";
  if (segment && button.closest(".card")) $("#explorer").scrollIntoView({behavior});
});

addEventListener("change", event => {
  const {target} = event;
  if (target.matches(".card [type=checkbox]")) $("#merge").disabled = all(".card :checked").length < 2;
  if (target.files?.[0]?.size > target.dataset.most) {
    event.stopPropagation();
    complain("That file is too large to upload. Start the studio with its path instead: sortal studio FILE");
  }
}, {capture: true});

// A held key must not label row after row.
addEventListener("keydown", event => {
  if (event.key === "Escape" && event.target.closest("#offer")) event.target.blur();
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input:not([type=number]), textarea, select")) return;
  const button = all("[data-key]").find(own => own.dataset.key === event.key.toLowerCase());
  if (button) event.preventDefault();
  button?.click();
});
