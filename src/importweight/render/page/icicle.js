// The import tree as rows of bars: each stands under its first importer, as wide as it loaded.

const MOST_ROWS = 14;
const LEAST_SHARE = 0.002;
const LEAST_LABELLED_SHARE = 0.03;
const TINTS = 6;

function addCost(total, { size, seconds }) {
  total.size += size;
  total.seconds += seconds;
}

// The cost of each branch together with all below it.
function sumBranches(tree) {
  const loaded = tree.map(({ size, seconds }) => ({ size, seconds }));
  for (let at = tree.length - 1; at > 0; at--) addCost(loaded[tree[at].parent], loaded[at]);
  return loaded;
}

// The bar of each branch. By "group", a package's modules share the bar through which they came.
function buildBars(tree, detail) {
  const bars = [];
  const loaded = sumBranches(tree);
  tree.forEach((branch, at) => {
    const above = bars[branch.parent];
    const label = branch[detail] || branch.name;
    const inside = detail === "group" && above?.label === label;
    let bar = inside ? above : above?.children.get(label);
    if (!bar) {
      bar = { label, branch, above, children: new Map(), members: [], ways: new Map() };
      Object.assign(bar, { size: 0, seconds: 0 });
      above?.children.set(label, bar);
    }
    bar.members.push(branch);
    if (!inside) addWay(bar, branch.place, at, loaded[at]);
    bars.push(bar);
  });
  return bars;
}

// A way is a line through which some of the bar came in. `at` is the heaviest module that it loads.
function addWay(bar, place, at, cost) {
  if (!bar.ways.has(place)) bar.ways.set(place, { place, most: -Infinity, size: 0, seconds: 0 });
  const way = bar.ways.get(place);
  if (cost.size > way.most) Object.assign(way, { at, most: cost.size });
  addCost(way, cost);
  addCost(bar, cost);
}

function heaviestWay(bar, measure) {
  return [...bar.ways.values()].reduce((best, way) => (way[measure] > best[measure] ? way : best));
}

function formatCost(cost, measure) {
  return measure === "size" ? formatSize(Math.max(cost.size, 0)) : formatSeconds(cost.seconds);
}

function* layOut(bar, measure, left = 0, width = 1, depth = 0) {
  const cell = { bar, left, width, depth, goesOn: false };
  yield cell;
  const children = [...bar.children.values()].filter((child) => child[measure] > 0);
  // Memory that a module freed can leave it lighter than its children.
  const whole = Math.max(bar[measure], children.reduce((sum, child) => sum + child[measure], 0));
  for (const child of children.sort((a, b) => b[measure] - a[measure])) {
    const share = (width * child[measure]) / whole;
    cell.goesOn = depth + 1 === MOST_ROWS;
    if (share < LEAST_SHARE || cell.goesOn) break;
    yield* layOut(child, measure, left, share, depth + 1);
    left += share;
  }
}

function countBelow({ children }) {
  return [...children.values()].reduce((sum, child) => sum + 1 + countBelow(child), 0);
}

function describeUndrawn(cells) {
  const cut = cells.filter((cell) => cell.goesOn);
  const deep = cut.reduce((sum, cell) => sum + countBelow(cell.bar), 0);
  const narrow = 1 + countBelow(cells[0].bar) - cells.length - deep;
  const sentences = [];
  if (deep) {
    const bars = `${formatCount(deep, "more bar")} ${deep === 1 ? "lies" : "lie"}`;
    sentences.push(`${bars} below the last row: zoom in on one that is marked ▾.`);
  }
  if (narrow) {
    const bars = `${formatCount(narrow, "bar")} ${narrow === 1 ? "is" : "are"}`;
    sentences.push(`${bars} too narrow to draw: zoom in, or use the search below.`);
  }
  return sentences.join(" ");
}

function describeWays(bar, measure) {
  const way = heaviestWay(bar, measure);
  if (!way.place) return [];
  if (bar.ways.size === 1) return [`imported at ${way.place}`];
  const others = formatCount(bar.ways.size - 1, "other line");
  return [`imported at ${way.place} (${formatCost(way, measure)}) and ${others}`];
}

function describeBar(bar, measure) {
  const { label, above, members, size, seconds } = bar;
  if (!above) return "Point at a bar to see its cost and the line that imports it.";
  const own = members.reduce((sum, each) => sum + each.size, 0);
  const loaded = `${formatSize(Math.max(size, 0))} and ${formatSeconds(seconds)} loaded`;
  const parts = [`${label}: ${loaded}, ${formatSize(Math.max(own, 0))} its own`];
  if (members.length > 1) parts.push(formatCount(members.length, "module"));
  parts.push(...describeWays(bar, measure));
  if (members.every((each) => each.failed)) parts.push("the import failed");
  return parts.join(" · ");
}

// The second click of a double click lands on whatever the first has drawn in that place.
function isRepeat(event) {
  return event.detail > 1;
}

function onFirstClick(action) {
  return (event) => {
    if (!isRepeat(event)) action();
  };
}

class Icicle {
  constructor({ tree, packages }) {
    this.tree = tree;
    this.views = { group: buildBars(tree, "group"), name: buildBars(tree, "name") };
    const foreign = packages.filter((each) => !tree[each.branch].first_party);
    this.tinted = foreign.slice(0, TINTS).map((each) => each.name);
    this.zoomed = 0;
    this.isSaved = () => false;
    this.buttons = new Map();
    for (const radio of document.querySelectorAll("[name=measure], [name=detail]")) {
      radio.addEventListener("change", () => this.draw());
    }
    byId("icicle").addEventListener("mouseleave", () => this.point(this.focused ?? this.top));
  }

  option(name) {
    return document.querySelector(`[name=${name}]:checked`).value;
  }

  get top() {
    return this.views[this.option("detail")][this.zoomed];
  }

  get focused() {
    return [...this.buttons.keys()].find((bar) => this.buttons.get(bar) === document.activeElement);
  }

  markSaved(isSaved) {
    this.isSaved = isSaved;
    this.draw();
  }

  zoom(at) {
    this.zoomed = at;
    this.draw();
    this.buttons.get(this.top).focus();
  }

  zoomTo(bar) {
    this.zoom(heaviestWay(bar, this.option("measure")).at);
  }

  // The bar that was on top keeps the focus, so that the arrow keys go on from where they were.
  stepOut() {
    const before = this.top;
    this.zoomTo(before.above ?? before);
    this.buttons.get(before)?.focus();
  }

  point(bar) {
    byId("pointed").textContent = describeBar(bar, this.option("measure"));
    keepLineNumbersWhole(byId("pointed"));
  }

  draw() {
    const cells = [...layOut(this.top, this.option("measure"))];
    this.buttons = new Map(cells.map((cell) => [cell.bar, this.button(cell, cells)]));
    byId("icicle").replaceChildren(...this.buttons.values());
    byId("icicle").style.setProperty("--rows", 1 + Math.max(...cells.map((cell) => cell.depth)));
    byId("undrawn").textContent = describeUndrawn(cells);
    this.point(this.top);
    const trail = [];
    for (let bar = this.top; bar; bar = bar.above) {
      const onclick = onFirstClick(() => this.zoomTo(bar));
      trail.unshift(element("button", { className: "link", onclick }, bar.label));
    }
    byId("trail").replaceChildren(...trail);
  }

  button(cell, cells) {
    const { bar, left, width, depth } = cell;
    const measure = this.option("measure");
    const caption = element("span", {}, `${bar.label} ${formatCost(bar, measure)}`);
    const button = element("button", { title: describeBar(bar, measure) }, caption);
    const tint = this.tinted.indexOf(bar.branch.group);
    button.classList.toggle("ours", bar.branch.first_party);
    button.classList.toggle(`tint${tint}`, tint >= 0);
    button.classList.toggle("narrow", width < LEAST_LABELLED_SHARE);
    button.classList.toggle("goes-on", cell.goesOn);
    button.classList.toggle("saved", this.isMostlySaved(bar));
    button.style.left = `${100 * left}%`;
    button.style.width = `${100 * width}%`;
    button.style.setProperty("--depth", depth);
    button.tabIndex = depth ? -1 : 0; // One stop for Tab; the arrow keys do the rest.
    button.onclick = onFirstClick(() => this.zoomTo(depth ? bar : (bar.above ?? bar)));
    button.onmousedown = (event) => {
      if (isRepeat(event)) event.preventDefault(); // It would take the focus.
    };
    // Not on "mouseenter", which also comes when a zoom draws a new bar under a resting pointer.
    button.onfocus = button.onmousemove = () => this.point(bar);
    button.onkeydown = (event) => this.press(event, cell, cells);
    return button;
  }

  isMostlySaved({ members }) {
    const weigh = (branches) => branches.reduce((sum, each) => sum + Math.max(each.size, 1), 0);
    return 2 * weigh(members.filter((each) => this.isSaved(each.node))) > weigh(members);
  }

  press(event, cell, cells) {
    const row = cells.filter((each) => each.depth === cell.depth);
    const neighbours = {
      ArrowUp: cell.bar.above,
      ArrowDown: cells.find((each) => each.bar.above === cell.bar)?.bar,
      ArrowLeft: row[row.indexOf(cell) - 1]?.bar,
      ArrowRight: row[row.indexOf(cell) + 1]?.bar,
    };
    if (event.key === "Escape") this.stepOut();
    else if (event.key in neighbours) this.buttons.get(neighbours[event.key])?.focus();
    else return;
    event.preventDefault();
  }
}
