// Keys, the queue's selection and a few small aids. Every page works without this file.
(() => {
  "use strict";

  const rows = () => [...document.querySelectorAll("tr[data-alert]")];
  const selectedRow = () => document.querySelector("tr[data-alert][aria-current]");
  let selected = null;

  function select(row, { focus }) {
    selectedRow()?.removeAttribute("aria-current");
    selected = row?.dataset.alert ?? null;
    row?.setAttribute("aria-current", "true");
    if (focus) row?.querySelector(".why a").focus();
  }

  function move(step) {
    const all = rows();
    const next = all[all.indexOf(selectedRow()) + step];
    if (next) select(next, { focus: true });
  }

  // A key in a row acts only while that row is selected, so no verdict goes to an alert that nobody chose.
  function target(key) {
    const selector = `[data-key="${CSS.escape(key)}"]`;
    const outsideRows = [...document.querySelectorAll(selector)].find((element) => !element.closest("tr[data-alert]"));
    return selectedRow()?.querySelector(selector) ?? outsideRows;
  }

  document.addEventListener("keydown", (event) => {
    if (event.target.matches("input, textarea, select")) {
      if (event.key === "Escape") event.target.blur();
      return;
    }
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = { j: 1, k: -1 }[event.key];
    const element = target(event.key);
    if (step && rows().length) move(step);
    else if (!element || event.repeat) return;
    else if (element.matches("input, textarea")) element.focus();
    else element.click();
    event.preventDefault();
  });

  document.addEventListener("focusin", (event) => {
    const row = event.target.closest("tr[data-alert]");
    if (row) select(row, { focus: false });
  });

  // The queue is redrawn whenever it changes. The selection follows its alert, not its place.
  let hadFocus = false;
  document.addEventListener("htmx:before:swap", () => {
    hadFocus = Boolean(selectedRow()?.contains(document.activeElement));
  });
  document.addEventListener("htmx:after:settle", () => {
    const row = rows().find((each) => each.dataset.alert === selected);
    if (row) select(row, { focus: hadFocus });
  });

  // Say so when the server is gone, since a stale queue looks just like a quiet one.
  const offline = document.getElementById("offline");
  document.addEventListener("htmx:error", (event) => {
    if (event.detail.error?.name !== "AbortError") offline.hidden = false;
  });
  document.addEventListener("htmx:before:response", () => (offline.hidden = true));

  document.addEventListener("change", ({ target: input }) => {
    if (input.form?.matches("[data-submits-on-change]")) input.form.requestSubmit();
    if (input.dataset.limitMb) {
      const tooLarge = [...input.files].some((file) => file.size > input.dataset.limitMb * 2 ** 20);
      input.setCustomValidity(tooLarge ? `The limit is ${input.dataset.limitMb} MB. Zip or split the file.` : "");
      input.reportValidity();
    }
  });
})();
