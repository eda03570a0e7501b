// The what-if's card: whether a number of workers fit, and how their total adds up.

const FIT = { fits: "Fits.", tight: "Tight.", exceeds: "Does not fit.", unknown: "Unknown." };
const FIT_AT_BEST = {
  fits: "Fits in the best case.",
  tight: "Tight, even in the best case.",
  exceeds: "Does not fit, even in the best case.",
  unknown: "Unknown.",
};
// The words before and after the limit, by where it comes from.
const SUPPLY = {
  limit: ["the limit is ", ""],
  ram: ["", " is available"],
  cgroup: ["the cgroup has room for ", ""],
  commit: ["", " more can be reserved"],
};

// The parent's cost stays as measured: deferring saves it nothing.
function project(data, workers, each) {
  const job = data.projection;
  const total = job.ranks * (job.parent_bytes + workers * each) + job.shared_bytes;
  if (data.exceeds_process_limit) return { total, most: 0, verdict: "exceeds" };
  const spare = Math.floor((job.limit_bytes - job.shared_bytes) / job.ranks) - job.parent_bytes;
  const inMemory = each > 0 ? Math.max(Math.floor(spare / each), 0) : 0;
  const most = Math.min(inMemory, data.most_workers ?? Infinity);
  let verdict = total > job.limit_bytes ? "tight" : "fits";
  if (!data.complete) verdict = "unknown";
  if (total > job.limit_bytes + job.reserve_bytes) verdict = "exceeds";
  return { total, most, verdict };
}

function describeSum(job, workers, each) {
  const figure = (id, size) => showSize(element("data", { id }), size);
  const count = (job.ranks * workers).toLocaleString("en");
  const forWorkers = [`That is ${count}\u00a0×\u00a0`, figure("each", each), " for the workers"];
  const parent = figure("parent", job.parent_bytes);
  const forParents =
    job.ranks > 1 ? [`${job.ranks}\u00a0×\u00a0`, parent, " for the ranks"] : [parent, " for the parent"];
  if (!job.shared_bytes) return [...forWorkers, " and ", ...forParents, "."];
  const shared = figure("shared", job.shared_bytes);
  return [...forWorkers, ", ", ...forParents, " and ", shared, " shared."];
}

function describeReserve(job, verdict) {
  if (verdict !== "tight") return "";
  if (job.limit_source === "commit") return "They fit only if the paging file grows, which can fail.";
  return "They fit only by swapping.";
}

function formatRoom(job, most) {
  return formatCount(most, "worker") + (job.ranks > 1 ? " a rank" : "");
}

function describeRoom(data, workers, { most, verdict }, isBestCase) {
  const job = data.projection;
  if (data.exceeds_process_limit) return "The parent alone is over the ulimit of a process.";
  if (!data.complete) return "The measurement ended early.";
  if (verdict === "fits" && workers > most) return `But pools on Windows allow only ${most}.`;
  if (!most) return "Not even one worker can fit.";
  if (isBestCase) return `At best there is room for ${formatRoom(job, most)}; a real one may take more.`;
  // The total is a lower bound, so a job that only just fits may well be short of memory.
  const isAmple = most > (job.cpus ?? Infinity) && most >= 2 * workers;
  return isAmple ? "Memory is not the limit." : `Room for ${formatRoom(job, most)}.`;
}

function describeWithoutLean(data, workers) {
  if (!data.without_lean) return "";
  const { total, verdict } = project(data, workers, data.without_lean.projection.worker_bytes);
  const endings = { tight: ", which is tight", exceeds: ", which does not fit" };
  return `With plain workers it would be ${formatSize(total)}${endings[verdict] ?? ""}.`;
}

function showFit(data, workers, each) {
  const job = data.projection;
  const projected = project(data, workers, each);
  const { total, most, verdict } = projected;
  // With lines ticked, the figure rests on what the entries need. If that is in doubt, a real
  // worker can only be heavier: too much is still too much, and only a fit is unsure.
  const isBestCase = !data.certain && each < job.worker_bytes;
  const isUnsure = verdict === "fits" && (isBestCase || workers > most);
  byId("outcome").className = `card ${isUnsure ? "unknown" : verdict}`;
  byId("fit").textContent = (isBestCase ? FIT_AT_BEST : FIT)[verdict];

  const [totalText, limitText] = formatApart(total, job.limit_bytes);
  const [before, after] = SUPPLY[job.limit_source];
  const limit = showSize(element("data", { id: "against" }), job.limit_bytes, limitText);
  showSize(byId("total"), total, totalText);
  byId("supply").replaceChildren(before, limit, after);
  byId("reserve").textContent = describeReserve(job, verdict);
  byId("room").textContent = describeRoom(data, workers, projected, isBestCase);
  byId("room").title = data.complete ? `Room for ${formatRoom(job, most)}.` : "";
  byId("sum").replaceChildren(...describeSum(job, workers, each));
  byId("if-plain").textContent = describeWithoutLean(data, workers);

  const scale = Math.max(total, job.limit_bytes, 1);
  byId("used").style.width = `${(100 * total) / scale}%`;
  byId("limit").style.left = `${(100 * job.limit_bytes) / scale}%`;
}

function showNoCount() {
  byId("outcome").className = "card unknown";
  byId("fit").textContent = "Give a whole number of workers, from 0 up.";
  byId("used").style.width = 0;
}
