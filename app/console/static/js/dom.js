// Builds elements. A string only ever becomes a text node, so nothing that a user wrote can be markup.

/** A copy of a template: its `root`, and each of its data-parts by name. `contents` go into those parts. */
export function view(id, contents = {}) {
  const root = document.importNode(document.getElementById(id).content, true);
  const parts = { root };
  for (const part of root.querySelectorAll("[data-part]")) parts[part.dataset.part] = part;
  for (const [name, content] of Object.entries(contents)) fill(parts[name], content);
  return parts;
}

/** Content is a node, a string, a number or an array of them. Null and false are nothing. */
export function fill(parent, content) {
  parent.replaceChildren(...[content].flat().filter((child) => child != null && child !== false));
  return parent;
}

export function element(tag, properties, content) {
  return fill(Object.assign(document.createElement(tag), properties), content);
}

export const link = (href, content) => element("a", { href }, content);

/** Shows `message` in a notice, or hides the notice if there is none. */
export function notify(notice, message) {
  notice.hidden = !message;
  notice.textContent = message ?? "";
}

/** Unfolds and focuses the first of the named controls that `form` shows. */
export function pointAt(form, names = []) {
  const control = names.map((name) => form.elements[name]).find((each) => each && !each.disabled);
  control?.closest("details")?.setAttribute("open", "");
  control?.focus({ preventScroll: true });
}

/** An event handler that runs `work` once at a time, with a busy `button` and any failure in `notice`. */
export function action(button, notice, work) {
  return async (event) => {
    event?.preventDefault();
    if (button.ariaBusy) return;
    button.ariaBusy = "true"; // a disabled button would lose the keyboard's focus
    notify(notice, null);
    try {
      await work();
    } catch (error) {
      if (error.name === "AbortError") return; // its answer is no longer wanted
      notify(notice, error.message);
      notice.scrollIntoView({ block: "nearest" });
      if (error.status === undefined) reportError(error); // a bug, not the service's refusal
    } finally {
      button.ariaBusy = null;
    }
  };
}

export function onClick(button, notice, work) {
  button.onclick = action(button, notice, work);
}
