// What a worker costs with the ticked lines deferred.

const FIRST_CHOICES = 10;

// The plan's lines are never folded away, so that no tick is out of sight.
function foldChoices(rows, choices) {
  const folded = rows.filter((_, at) => at >= FIRST_CHOICES && !choices[at].planned);
  if (!folded.length) return;
  const button = byId("more-choices");
  for (const row of folded) row.hidden = true;
  button.textContent = `Show ${formatCount(folded.length, "more line")}`;
  button.hidden = false;
  button.addEventListener("click", () => {
    for (const row of folded) row.hidden = false;
    button.hidden = true;
    folded[0].querySelector("input").focus();
  });
}

// `onChange` receives a test of whether the ticks rid the worker of a node.
function startWhatIf(data, onChange) {
  const { wiring, choices, projection } = data;
  const rows = [...document.querySelectorAll("#choices tbody tr")];
  const boxes = rows.map((row) => row.querySelector("input"));
  const loaded = reach(wiring, []);
  const whole = sumOver(loaded, wiring.sizes);
  let each = projection.worker_bytes;

  // What is kept with the present ticks, or with one of them the other way.
  function keptWith(flipped) {
    const ticked = choices.filter((_, at) => boxes[at].checked !== (at === flipped));
    return reach(wiring, ticked.flatMap((choice) => choice.gates));
  }

  function showRow(row, at, size) {
    const flipped = keptWith(at);
    const ticked = boxes[at].checked;
    const saves = Math.max((size - sumOver(flipped, wiring.sizes)) * (ticked ? -1 : 1), 0);
    showSize(row.querySelector("data"), saves);
    row.querySelector("data").className = saves < MIB ? "nothing" : "";
    return flipped;
  }

  function showTicks() {
    const kept = keptWith();
    const size = sumOver(kept, wiring.sizes);
    const seconds = sumOver(loaded, wiring.seconds) - sumOver(kept, wiring.seconds);
    each = Math.max(projection.worker_bytes - (whole - size), 0);
    showSize(byId("worker"), each);
    byId("saving").textContent = boxes.some((box) => box.checked)
      ? `saves ${formatSize(Math.max(whole - size, 0))}, ${formatSeconds(seconds)}`
      : "";
    rows.forEach((row, at) => {
      const flipped = showRow(row, at, size);
      const open = boxes[at].checked ? flipped : kept;
      const runs = choices[at].needed || choices[at].gates.some((gate) => open[gate]);
      row.querySelector(".bypassed").hidden = runs;
    });
    showWorkers();
    onChange((node) => loaded[node] && !kept[node]);
  }

  function showWorkers() {
    const { validity, valueAsNumber } = byId("workers");
    for (const id of ["demand", "sum", "if-plain"]) byId(id).hidden = !validity.valid;
    if (validity.valid) showFit(data, valueAsNumber, each);
    else showNoCount();
  }

  function tick(wanted) {
    boxes.forEach((box, at) => (box.checked = wanted(choices[at])));
    showTicks();
  }

  byId("slider").max = Math.max(64, 2 * projection.workers);
  for (const [control, twin] of [["slider", "workers"], ["workers", "slider"]]) {
    byId(control).value = projection.workers;
    byId(control).addEventListener("input", () => {
      if (byId(control).validity.valid) byId(twin).value = byId(control).valueAsNumber;
      showWorkers();
    });
  }
  byId("choices")?.addEventListener("change", showTicks);
  byId("tick-plan")?.addEventListener("click", () => tick((choice) => choice.planned));
  byId("tick-none")?.addEventListener("click", () => tick(() => false));
  foldChoices(rows, choices);
  showTicks();
}
