// Unpack the page's data and bring its parts to life.

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

keepLineNumbersWhole(document.querySelector("main"));
const data = await unpack(byId("data").textContent);
const icicle = new Icicle(data);
startWhatIf(data, (isSaved) => icicle.markSaved(isSaved));
startPackages(data, (branch) => icicle.zoom(branch));
