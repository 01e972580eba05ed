// Asks for the API key, and keeps it for as long as the tab is open.

const STORED = "pnpe-api-key";
const dialog = document.getElementById("key-dialog");
const forget = document.getElementById("forget-key");
let asking = null;

export const storedKey = () => sessionStorage.getItem(STORED);

/** Whether the user entered a key. Requests that are refused together share one dialog. */
export function askForKey() {
  asking ??= new Promise((resolve) => {
    const form = dialog.querySelector("form");
    document.getElementById("key-refused").hidden = !storedKey();
    sessionStorage.removeItem(STORED);
    dialog.returnValue = "";
    dialog.onclose = () => {
      if (dialog.returnValue) sessionStorage.setItem(STORED, form.elements.key.value.trim());
      form.reset();
      forget.hidden = !storedKey();
      asking = null;
      resolve(Boolean(dialog.returnValue));
    };
    dialog.showModal();
  });
  return asking;
}

forget.hidden = !storedKey();
forget.onclick = () => {
  sessionStorage.removeItem(STORED);
  location.assign("/");
};
