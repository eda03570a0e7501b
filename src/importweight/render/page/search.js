// Find packages by their name, their distribution's, or that of a module or file in them.

// As pip does, take "_" and "-" for the same. Each character keeps its place, for the highlight.
function plainSpelling(text) {
  const lower = (letter) => letter.toLowerCase().slice(0, letter.length);
  return text.replace(/\p{Lu}/gu, lower).replaceAll("\\", "/").replaceAll("_", "-");
}

// Every text that a package can be found by, with the branch that it stands for.
function indexPackages({ tree, packages }) {
  const texts = new Map();
  const add = (name, kind, text, branch) => {
    if (text) texts.get(name)?.push({ kind, text, plain: plainSpelling(text), branch });
  };
  for (const { name, release, branch } of packages) {
    texts.set(name, []);
    add(name, "package", name, branch);
    add(name, "release", release, branch);
  }
  tree.forEach(({ name, file, group, failed, first_party }, at) => {
    if (failed && !first_party) return;
    add(group, "module", name, at);
    add(group, "file", file, at);
  });
  return packages.map((holding) => ({ holding, texts: texts.get(holding.name) }));
}

// A release is a distribution's name and then its version, which nobody types.
function isExact({ kind, plain }, query) {
  return plain === query || (kind === "release" && plain.startsWith(`${query} `));
}

// Each package that matches, with the text that did. Exact matches come first, then the user's own
// files, then packages that match by their own name. Among equals, the heaviest stays first.
function findPackages(tree, index, typed) {
  // A place may be pasted as it is, such as ".\train.py:7".
  const query = plainSpelling(typed.trim()).replace(/^\.\/|:\d*$/g, "");
  if (!query) return index.map(({ holding }) => ({ holding, branch: holding.branch }));
  const mayBeFile = /[./]/.test(query); // Otherwise "py" would match every module.
  const found = [];
  for (const { holding, texts } of index) {
    const searched = texts.filter((each) => mayBeFile || each.kind !== "file");
    const exact = searched.find((each) => isExact(each, query));
    const text = exact ?? searched.find((each) => each.plain.includes(query));
    if (!text) continue;
    const start = text.plain.indexOf(query);
    const match = { ...text, start, end: start + query.length };
    const isOwn = tree[holding.branch].first_party;
    const byName = text.kind === "package" || text.kind === "release";
    found.push({ holding, branch: text.branch, match, isExact: Boolean(exact), isOwn, byName });
  }
  return found.sort((a, b) => b.isExact - a.isExact || b.isOwn - a.isOwn || b.byName - a.byName);
}
