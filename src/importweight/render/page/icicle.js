// The import tree as rows of bars: each stands under its first importer, as wide as it loaded.

const MOST_ROWS = 14;
const LEAST_SHARE = 0.002;
const LEAST_LABELLED_SHARE = 0.03;
const TINTS = 6;

// The bar of each branch. By "group", a package's modules share the bar through which they came.
function buildBars(tree, detail) {
  const bars = [];
  tree.forEach((branch, at) => {
    const above = bars[branch.parent];
    const label = branch[detail] || branch.name;
    const inside = detail === "group" && above?.label === label;
    let bar = inside ? above : above?.children.get(label);
    if (!bar) {
      bar = { label, at, branch, above, children: new Map(), members: [], size: 0, seconds: 0 };
      above?.children.set(label, bar);
    }
    bar.members.push(branch);
    bar.size += branch.size;
    bar.seconds += branch.seconds;
    bars.push(bar);
  });
  for (const bar of [...new Set(bars)].reverse()) {
    if (!bar.above) continue;
    bar.above.size += bar.size;
    bar.above.seconds += bar.seconds;
  }
  return bars;
}

function* layOut(bar, measure, left = 0, width = 1, depth = 0) {
  yield { bar, left, width, depth };
  const children = [...bar.children.values()].filter((child) => child[measure] > 0);
  // Memory that a module freed can leave it lighter than its children.
  const whole = Math.max(bar[measure], children.reduce((sum, child) => sum + child[measure], 0));
  for (const child of children.sort((a, b) => b[measure] - a[measure])) {
    const share = (width * child[measure]) / whole;
    if (share < LEAST_SHARE || depth + 1 === MOST_ROWS) break;
    yield* layOut(child, measure, left, share, depth + 1);
    left += share;
  }
}

function describeBar({ label, branch, above, members, size, seconds }) {
  if (!above) return "Point at a bar to see its cost and the line that imports it.";
  const own = members.reduce((sum, each) => sum + each.size, 0);
  const loaded = `${formatSize(Math.max(size, 0))} and ${formatSeconds(seconds)} loaded`;
  const parts = [`${label}: ${loaded}, ${formatSize(Math.max(own, 0))} its own`];
  if (members.length > 1) parts.push(formatCount(members.length, "module"));
  if (branch.place) parts.push(`imported at ${branch.place}`);
  if (members.every((each) => each.failed)) parts.push("the import failed");
  return parts.join(" · ");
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
  }

  option(name) {
    return document.querySelector(`[name=${name}]:checked`).value;
  }

  get top() {
    return this.views[this.option("detail")][this.zoomed];
  }

  markSaved(isSaved) {
    this.isSaved = isSaved;
    this.draw();
  }

  zoom(at) {
    const before = this.top;
    this.zoomed = at;
    this.draw();
    const outward = before.at > this.top.at && this.buttons.get(before);
    (outward || this.buttons.get(this.top)).focus();
  }

  draw() {
    const cells = [...layOut(this.top, this.option("measure"))];
    this.buttons = new Map(cells.map((cell) => [cell.bar, this.button(cell, cells)]));
    byId("icicle").replaceChildren(...this.buttons.values());
    byId("icicle").style.setProperty("--rows", 1 + Math.max(...cells.map((cell) => cell.depth)));
    byId("pointed").textContent = describeBar(this.top);
    const trail = [];
    for (let bar = this.top; bar; bar = bar.above) {
      const onclick = () => this.zoom(bar.at);
      trail.unshift(element("button", { className: "link", onclick }, bar.label));
    }
    byId("trail").replaceChildren(...trail);
  }

  button(cell, cells) {
    const { bar, left, width, depth } = cell;
    const bySize = this.option("measure") === "size";
    const figure = bySize ? formatSize(Math.max(bar.size, 0)) : formatSeconds(bar.seconds);
    const button = element("button", { title: describeBar(bar) }, `${bar.label} ${figure}`);
    const tint = this.tinted.indexOf(bar.branch.group);
    button.classList.toggle("ours", bar.branch.first_party);
    button.classList.toggle(`tint${tint}`, tint >= 0);
    button.classList.toggle("narrow", width < LEAST_LABELLED_SHARE);
    button.classList.toggle("saved", this.isMostlySaved(bar));
    button.style.left = `${100 * left}%`;
    button.style.width = `${100 * width}%`;
    button.style.setProperty("--depth", depth);
    button.tabIndex = depth ? -1 : 0; // One stop for Tab; the arrow keys do the rest.
    button.onclick = () => this.zoom(depth ? bar.at : (bar.above ?? bar).at);
    button.onfocus = button.onmouseenter = () => (byId("pointed").textContent = button.title);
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
    if (event.key === "Escape") this.zoom((this.top.above ?? this.top).at);
    else if (event.key in neighbours) this.buttons.get(neighbours[event.key])?.focus();
    else return;
    event.preventDefault();
  }
}
