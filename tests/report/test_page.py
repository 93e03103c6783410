"""Each kind of report, opened from a file in a real browser."""

import numpy as np
import pytest

from loadmesh.analysis.clustering import cluster
from loadmesh.analysis.labels import label_load
from loadmesh.analysis.points.customer_points import customer_points
from loadmesh.analysis.points.days import day_points
from loadmesh.analysis.points.reading import PointSettings, read_points
from loadmesh.features.site_calendar import Calendar
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.record import Evidence
from loadmesh.readings.options import ReadOptions
from loadmesh.report.federation import federation_report
from loadmesh.report.own.attributes import attributes_section
from loadmesh.report.site import site_report
from tests.report.browser import blank_charts, chromium, overflows, watched_page
from tests.report.made import ALONE, MARKUP, SUMMARY, load_of, report_of, saved_tables, shared_model, words
from tests.synthetic import hourly_load


@pytest.fixture(scope="module")
def browser():
    shared_model()  # made first, as Playwright keeps this thread's event loop running
    with chromium() as launched:
        yield launched


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report on a phone's width, and checks what must hold of every one."""
    path = tmp_path / "report.html"
    page, faults = watched_page(browser, path.as_uri(), width=390)

    def open_report(report):
        path.write_text(report, "utf-8")
        page.goto(path.as_uri())
        assert page.locator(".plot").count() > 1
        assert blank_charts(page) == []
        assert not overflows(page)
        return page

    yield open_report
    page.close()
    assert faults == []


def test_markup_in_names_ids_and_attributes_shows_as_text(opened, tmp_path):
    ids = [f"\"'></script>{MARKUP}{i}" for i in range(60)]
    load = load_of(hourly_load(60)[0], ids, {MARKUP: MARKUP})
    model = shared_model()
    model = model.model_copy(update={"segments": [s.model_copy(update={"name": ids[0]}) for s in model.segments]})
    (path := tmp_path / "crm.tsv").write_text("".join([f"meter_id\t{MARKUP}\n", f"other\t{MARKUP}\n"]))
    labels = label_load(model, load)
    page = opened(site_report(MARKUP, labels, load, SUMMARY, attributes_section(labels, path)))
    assert page.locator("h1").inner_text() == f"Customer segments: {MARKUP}"
    for section in ("site", "segments", "attributes", "close-up", "federation", "quality"):
        assert MARKUP in page.locator(f"#{section}").inner_text()
    assert page.locator("img").count() == 0
    assert page.locator("h3", has_text="Meter ").count() == 10


def test_a_segment_has_one_colour_in_tables_and_charts(opened):
    page = opened(report_of(load_of(hourly_load(60)[0])))
    pairs = page.evaluate("""() => {
        const drawn = [...document.querySelectorAll(".plot g + text")]
            .filter((text) => NAMES.some((_, i) => text.textContent === titled(i)))
            .map((text) => [text.textContent.split(" ")[0], getComputedStyle(text.previousSibling.firstChild)])
            .map(([number, style]) => [number, style.fill === "none" ? style.stroke : style.fill]);
        const chips = [...document.querySelectorAll(".chip")]
            .map((chip) => [chip.textContent, getComputedStyle(chip).backgroundColor]);
        return [drawn, chips];
    }""")
    distinct = set(map(tuple, pairs[0] + pairs[1]))
    assert min(map(len, pairs)) >= 15
    assert len(distinct) == len({colour for _, colour in distinct}) == shared_model().k


def test_charts_and_tables_can_be_saved(opened):
    page = opened(federation_report(shared_model(), SUMMARY))
    for name, start in (("When each segment uses power", b"\x89PNG"), ("Joins", b"\xef\xbb\xbfSite,Outcome")):
        with page.expect_download() as saved:
            page.get_by_label(f"Save {name} as").click()
        assert saved.value.path().read_bytes().startswith(start)


def test_meter_days_are_shown_by_weekday(opened):
    hourly = np.random.default_rng(0).uniform(0.9, 1.1, (3, 28, 24)).astype(np.float32)
    hourly[:, 6::7] = 0
    settings = FitSettings(k=2)
    labels = cluster(day_points(load_of(hourly), settings.features, "relative"), settings)
    report = site_report("plant", labels, None, ALONE, None)
    opened(report)
    idle = labels.model.segments[1].name
    assert [row["Weekday"] for row in saved_tables(report)["Segments by Weekday"] if row[idle] == "1.0"] == ["Sunday"]
    assert "meter-days 84" in words(report)
    assert "geometric" not in words(report) and "federation" not in words(report).lower()


def test_a_table_is_shown_by_its_columns_means(opened, tmp_path):
    rows = [f"c{i},{100 + 900 * (i < 30) + i % 3},{5 + i % 2}" for i in range(50)]
    (path := tmp_path / "table.csv").write_text("\n".join(["customer_id,spend,capacity", *rows]))
    points = read_points([str(path)], ReadOptions(), PointSettings(by="row", use=["spend"]))
    report = site_report("plant", cluster(points, FitSettings(k=2)), None, ALONE, None)
    opened(report)
    assert [round(float(row["spend"])) for row in saved_tables(report)["Column means"]] == [1001, 101]
    assert "kWh" not in words(report)


def test_one_segment_with_no_evidence_makes_a_report(opened):
    model = shared_model()
    only = {"k": 1, "centres": model.centres[:1], "segments": model.segments[:1], "evidence": Evidence(), "version": 0}
    load = load_of(hourly_load(20)[0])
    report = site_report("plant", label_load(model.model_copy(update=only), load), load, ALONE, None)
    opened(report)
    assert "no borders to judge" in words(report)


@pytest.mark.parametrize("k", [12, 64])
def test_many_segments_are_all_named_within_the_charts(opened, k):
    load, settings = load_of(hourly_load(300)[0]), FitSettings(k=k)
    labels = cluster(customer_points([load], settings.features, Calendar()), settings)
    page = opened(site_report("plant", labels, load, ALONE, None))

    curves, peak = (
        " ".join(page.locator(f'.plot[aria-label="{title}"] text').all_text_contents())
        for title in ("When each segment uses power", "The day of the peak")
    )
    names = [f"{i} {segment.name}" for i, segment in enumerate(labels.model.segments)]
    assert all(name in curves for name in names)
    assert sum(name in peak for name in names) >= 12
    assert ("The other 52" in peak) == (k == 64)


def test_a_saved_picture_has_its_caption_and_period_and_is_light_in_a_dark_page(opened):
    page = opened(report_of(load_of(hourly_load(60)[0])))
    page.emulate_media(color_scheme="dark")
    page.evaluate("HTMLAnchorElement.prototype.click = function () { window.saved = this.href; }")
    lines, corner = page.evaluate("""async () => {
        const figure = document.querySelector("figure");
        await save(figure);
        const image = Object.assign(new Image(), { src: saved });
        await image.decode();
        ruler.drawImage(image, 0, 0);
        const lines = [...slide(figure).querySelectorAll("text")].map((text) => text.textContent);
        return [lines, [...ruler.getImageData(0, 0, 1, 1).data]];
    }""")
    assert "100% is a customer's own average hour." in lines
    assert "north · Readings from 8 Jan 2024 to 21 Jan 2024" in " ".join(lines)
    assert corner == [255] * 4
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(16, 23, 30)"
