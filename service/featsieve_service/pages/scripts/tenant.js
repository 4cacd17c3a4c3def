// A browser's tabs share one session. Each says whose it shows, and one that shows another's loads itself again.
// The page to sign in says "", as Swagger UI does at Logout.

const tabs = new BroadcastChannel("featsieve-tenant");

function shownTenant() {
  return document.querySelector("[data-tenant]")?.getAttribute("data-tenant");
}

tabs.addEventListener("message", ({ data: tenant }) => {
  if (shownTenant() && shownTenant() !== tenant) location.reload();
});

if (shownTenant() !== undefined) tabs.postMessage(shownTenant());

// Swagger UI keeps its API key here, where the next person in this browser would find it.
addEventListener("submit", ({ target }) => {
  if (target.id === "sign-out") localStorage.removeItem("authorized");
});
