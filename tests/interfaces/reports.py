"""Opening a report in the browser, and reading it."""

from tests.running import accepted


def show(page, client, dataset, **spec):
    job = client.wait(client.submit(dataset, **spec))
    assert page.goto(client.report_url(job)).ok
    return job


def stored(service, **table):
    return accepted(service.client.post("/v1/datasets", json=table))["id"]


def cells(page, table):
    rows = page.locator(f"#{table} tbody tr")
    return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))")


def plot_titles(page):
    return page.locator("figure:has(svg) h3").all_inner_texts()


def hides_nothing(page):
    """Whether the page and each of its tables fit their width."""
    fit = "all => all.every(each => each.scrollWidth <= each.clientWidth)"
    return page.locator("html, .scroll").evaluate_all(fit)
