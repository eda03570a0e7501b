// Walks over the worker's graph, in which closing a line's gates takes that line away.

const BY_FILE_AND_LINE = new Intl.Collator("en", { numeric: true }).compare;

function reach(wiring, gates) {
  const closed = new Uint8Array(wiring.successors.length);
  const found = new Uint8Array(wiring.successors.length);
  for (const gate of gates) closed[gate] = 1;
  const pending = [wiring.root];
  found[wiring.root] = 1;
  while (pending.length) {
    for (const other of wiring.successors[pending.pop()]) {
      if (!found[other] && !closed[other]) {
        found[other] = 1;
        pending.push(other);
      }
    }
  }
  return found;
}

function sumOver(found, costs) {
  return costs.reduce((sum, cost, node) => sum + cost * found[node], 0);
}

// Finds the lines that must all go before a worker stops loading some modules.
class Removals {
  constructor(wiring) {
    this.wiring = wiring;
    this.predecessors = wiring.successors.map(() => []);
    wiring.successors.forEach((following, node) => {
      for (const other of following) this.predecessors[other].push(node);
    });
    const byGate = (lines) => new Map(lines.flatMap((line) => line.gates.map((gate) => [gate, line])));
    this.everyLine = byGate(wiring.lines);
    this.scriptLines = byGate(wiring.lines.filter((line) => line.in_script));
  }

  // The lines nearest to the modules, in whichever file they stand.
  nearest(modules) {
    return this.placesAmong(this.everyLine, modules);
  }

  inScript(modules) {
    return this.placesAmong(this.scriptLines, modules);
  }

  // Empty if the worker would load one of the modules without all these lines.
  placesAmong(lineOfGate, modules) {
    const gates = [];
    const seen = new Uint8Array(this.predecessors.length);
    const pending = [...modules];
    while (pending.length) {
      const node = pending.pop();
      if (node === this.wiring.root) return [];
      if (lineOfGate.has(node)) {
        gates.push(node);
        continue;
      }
      for (const other of this.predecessors[node]) {
        if (!seen[other]) pending.push(other);
        seen[other] = 1;
      }
    }
    // A line that runs only because of another of them need not be touched.
    const kept = reach(this.wiring, gates);
    const stillRun = gates.filter((gate) => this.predecessors[gate].some((node) => kept[node]));
    const places = new Set(stillRun.map((gate) => lineOfGate.get(gate).place));
    return [...places].sort(BY_FILE_AND_LINE);
  }
}
