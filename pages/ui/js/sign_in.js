// Signing in always ends on the first page. This saves the requested address, and page.js returns to it.
export default function () {
  const saved = sessionStorage.getItem("flopsheet.address");
  if (!saved || location.search) sessionStorage.setItem("flopsheet.address", location.href);
}
