// Signing in ends at the first page. The address that was asked for waits here, and page.js goes back to it.
export default function () {
  const waiting = sessionStorage.getItem("flopsheet.address");
  if (!waiting || location.search) sessionStorage.setItem("flopsheet.address", location.href);
}
