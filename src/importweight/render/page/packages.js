// The package table, with each package's chain and the lines that hold it in the worker.

const FIRST_ROWS = 15;
const MORE_ROWS = 100;

function chainTo(tree, at) {
  const chain = [];
  for (; at > 0; at = tree[at].parent) chain.unshift(tree[at]);
  return chain;
}

function chainDetails(chain) {
  const groups = chain.map((each) => each.group).filter((name, at, all) => name !== all[at - 1]);
  const steps = chain.map(({ name, place }) =>
    element("li", {}, name, " ", element("code", { className: "muted" }, place && `at ${place}`)),
  );
  const summary = element("summary", {}, groups.join(" → "));
  return element("details", {}, summary, element("ol", {}, ...steps));
}

function mustGo(places) {
  if (places.length === 1) return `${places[0]} must go`;
  return `${formatSeries(places, 3)} must ${places.length === 2 ? "both" : "all"} go`;
}

// A chain shows only the first importer. Empty if taking away any one line of it is enough.
function describeRemoval(removals, modules) {
  const ways = [removals.inScript(modules), removals.nearest(modules)].filter((way) => way.length);
  if (ways.every((places) => places.length === 1)) return "";
  return `To be rid of it, ${[...new Set(ways.map(mustGo))].join(", or else ")}.`;
}

function highlighted({ text, start, end }) {
  return [text.slice(0, start), element("mark", {}, text.slice(start, end)), text.slice(end)];
}

function nameCell({ holding, branch, match }, zoom) {
  const { name, release } = holding;
  const show = { className: "link", title: "Show it in the tree", onclick: () => zoom(branch) };
  const title = match?.kind === "package" ? highlighted(match) : [name];
  const note = match?.kind === "release" ? highlighted(match) : [release.replace(`${name} `, "")];
  const cell = element("td", {}, element("button", show, ...title), " ");
  cell.append(element("span", { className: "muted" }, ...note));
  if (match?.kind === "module" || match?.kind === "file") {
    cell.append(element("p", { className: "muted" }, `${match.kind} `, ...highlighted(match)));
  }
  return cell;
}

function startPackages(data, zoom) {
  const { tree } = data;
  const body = byId("packages").tBodies[0];
  const index = indexPackages(data);
  const removals = new Removals(data.wiring);
  const described = new Map(); // Each takes several walks, and a search shows rows again and again.

  function removalOf({ name }) {
    if (!described.has(name)) {
      const modules = tree.filter((each) => each.group === name && each.node !== null);
      described.set(name, describeRemoval(removals, modules.map((each) => each.node)));
    }
    return described.get(name);
  }

  function packageRow(found) {
    const { size, seconds, modules } = found.holding;
    const figures = [formatSize(size), formatSeconds(seconds), modules.toLocaleString("en")];
    const removal = element("p", { className: "removal muted" }, removalOf(found.holding));
    return element(
      "tr",
      {},
      nameCell(found, zoom),
      ...figures.map((figure) => element("td", { className: "figure" }, figure)),
      element("td", {}, chainDetails(chainTo(tree, found.branch)), removal),
    );
  }

  function show(most) {
    const found = findPackages(tree, index, byId("search").value);
    const rows = found.slice(0, most).map(packageRow);
    body.replaceChildren(...rows);
    keepLineNumbersWhole(body);
    byId("more").hidden = rows.length === found.length;
    const order = found[0]?.match ? "exact matches and your files first" : "heaviest first";
    byId("matches").textContent = found.length
      ? `${rows.length} of ${formatCount(found.length, "package")}, ${order}`
      : "No loaded package, module or file matches.";
  }

  byId("search").addEventListener("input", () => show(FIRST_ROWS));
  byId("more").addEventListener("click", () => {
    const shown = body.rows.length;
    show(shown + MORE_ROWS);
    body.rows[shown].querySelector("button").focus();
  });
  show(FIRST_ROWS);
}
