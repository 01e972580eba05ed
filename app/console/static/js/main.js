// Shows the page that the address names, and moves between pages without a reload.

import { view } from "./dom.js";
import { datasetPage } from "./pages/dataset.js";
import { jobPage } from "./pages/job.js";
import { datasetsPage, jobsPage, modelsPage } from "./pages/lists.js";
import { modelPage } from "./pages/model.js";
import { startPage } from "./pages/start.js";

// A page is an async function from a visit to its content. The visit has the groups of the page's pattern, and:
//   go(path, { carried, kept, replace })  opens another page, whose visit gets `carried` and `kept`
//   keep(state, path)  stores `state` in the tab's history, and it comes back as `kept` after a reload or Back
//   signal             aborts when the user leaves, and from then on `go` and `keep` do nothing
const PAGES = [
  [/^\/(console\/?)?$/, startPage],
  [/^\/console\/datasets\/?$/, datasetsPage],
  [/^\/console\/datasets\/(?<id>[^/]+)$/, datasetPage],
  [/^\/console\/jobs\/?$/, jobsPage],
  [/^\/console\/jobs\/(?<id>[^/]+)$/, jobPage],
  [/^\/console\/models\/?$/, modelsPage],
  [/^\/console\/models\/(?<id>[^/]+)(\/(?<tab>predict|drift|versions))?$/, modelPage],
];

const main = document.querySelector("main");
let current = null;

async function show(carried = {}) {
  const isFirst = current === null;
  current?.abort();
  const { signal } = (current = new AbortController());

  // Most pages come at once, and a spinner would only flicker.
  const slow = setTimeout(() => signal.aborted || main.replaceChildren(view("loading").root), 200);
  const content = await build({
    signal,
    carried,
    kept: history.state,
    keep: (state, path) => signal.aborted || history.replaceState(state, "", path),
    go: (...where) => signal.aborted || go(...where),
  });
  clearTimeout(slow);
  if (signal.aborted) return;

  main.replaceChildren(content);
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · pnpe`;
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = location.pathname.startsWith(link.pathname) ? "page" : null;
  }
  if (!isFirst) {
    // As after a real page load, the keyboard and the screen reader start from the top.
    heading.tabIndex = -1;
    heading.focus();
    scrollTo(0, 0);
  }
}

async function build(visit) {
  const [pattern, page] = PAGES.find(([pattern]) => pattern.test(location.pathname)) ?? [];
  if (!page) return trouble({ status: 404, message: "There is no page at this address." });
  try {
    return await page({ ...visit, ...pattern.exec(location.pathname).groups });
  } catch (error) {
    if (error.status === undefined) reportError(error);
    return trouble(error);
  }
}

function trouble({ status, message }) {
  const page = view("trouble", {
    title: status === 404 ? "Not found" : "This page did not load",
    detail: message,
  });
  page.retry.hidden = status === 404;
  page.retry.onclick = () => show();
  return page.root;
}

function go(path, { carried, kept = null, replace = path === location.pathname } = {}) {
  history[replace ? "replaceState" : "pushState"](kept, "", path);
  return show(carried);
}

document.addEventListener("click", (event) => {
  const path = event.target.closest("a")?.getAttribute("href");
  const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!wantsNewTab && PAGES.some(([pattern]) => pattern.test(path?.split("?")[0]))) {
    event.preventDefault();
    go(path);
  }
});

addEventListener("popstate", () => show());

// Following this link would add an entry to the history, without what the page keeps there.
document.querySelector(".skip").onclick = (event) => {
  event.preventDefault();
  main.focus();
};

// A file that misses the drop zone would otherwise replace the console.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

show();
