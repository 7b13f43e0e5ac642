"""The web page in headless Chromium. Tests wait on locators, since its CSP forbids eval."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tarjuma.engines.base import Hypothesis, TranslationEngine
from tarjuma.text.language import get_language

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
expect.set_options(timeout=60_000)

MARKUP = '<img src="x" onerror="alert(1)">'


@pytest.fixture(scope="module")
def browser():
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def open_page(browser):
    """open_page(client, view): a page that must not throw or contact another server."""
    context, errors = browser.new_context(), []
    context.set_default_timeout(60_000)

    def open_view(client, view=""):
        page = context.new_page()
        origins = client.url, f"blob:{client.url}"
        page.on("pageerror", errors.append)
        page.on(
            "request", lambda request: request.url.startswith(origins) or errors.append(request.url)
        )
        page.goto(f"{client.url}/#{view}")
        expect(page.locator("[role=tab][aria-selected=true]")).to_have_count(1)
        return page

    yield open_view
    context.close()
    assert errors == []


def test_translate_view_highlights_alternatives_and_corrections(open_page, client):
    page = open_page(client)
    target, source = page.locator("#target"), page.locator("#source")
    source.fill("😀 The tea of Zorblat.\nThe office opens at 9.")
    tea_word = target.get_by_role("button", name="ਚਾਹ", exact=True)
    tea_word.hover()
    expect(page.locator("#mirror .highlighted")).to_contain_text(["tea"])
    box = page.locator("#mirror .word", has_text="office").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    expect(page.locator("#target .highlighted").first).to_have_text(re.compile("ਦਫ"))
    expect(page.locator(".oov").first).to_have_attribute("title", "Guessed: transliteration")
    expect(page.locator("#oov-words")).to_contain_text("transliteration")

    page.locator(".oov").first.focus()
    expect(page.locator("#mirror .highlighted")).to_contain_text(["Zorblat"])
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowDown")
    alternative = page.locator("#alternatives :focus bdi").inner_text()
    page.keyboard.press("Enter")
    expect(page.locator("#target .user-defined").first).to_have_text(alternative.split()[0])

    page.click("#edit")
    second_line = page.input_value("#editor").split("\n")[1]
    page.fill("#editor", f"ਵਧੀਆ ਚਾਹ।\n{second_line}")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#corrections summary")).to_have_text("Saved corrections (1)")
    expect(page.locator("#target .user-defined")).to_have_text(["ਵਧੀਆ", "ਚਾਹ।"])
    page.click("#corrections summary")
    page.locator("#corrections").get_by_text("Remove").click()
    expect(target).not_to_contain_text("ਵਧੀਆ")

    source.fill(f"tea {MARKUP}")
    expect(target).to_contain_text("onerror")
    expect(page.locator("main img")).to_have_count(0)
    source.fill("یہ کتاب بہت اچھی ہے۔")
    page.get_by_text("Translate from Urdu").click()
    expect(source).to_have_attribute("dir", "rtl")


def test_other_views_on_narrow_viewport_with_api_key(open_page, start_server):
    page = open_page(start_server(api_key="a-key-for-these-tests"), "document")
    page.set_viewport_size({"width": 360, "height": 700})
    page.fill("#api-key", "a-key-for-these-tests")
    page.keyboard.press("Enter")
    create_data_transfer = (
        "() => { const transfer = new DataTransfer();"
        " transfer.items.add(new File(['tea'], 'a.txt')); return transfer }"
    )
    page.dispatch_event(
        "#drop-zone", "drop", {"dataTransfer": page.evaluate_handle(create_data_transfer)}
    )
    with page.expect_download() as download:
        page.get_by_text("Download").click()
    assert download.value.path().read_text("utf-8") == "ਚਾਹ"

    page.focus("#tab-document")
    page.keyboard.press("ArrowRight")
    page.fill("#transliteration-source", "Ram")
    expect(page.locator("#transliteration")).to_have_text("ਰਾਮ")
    page.click("#tab-dictionary")
    page.fill("#query", "tea")
    expect(page.locator("#entry")).to_contain_text("چائے")

    page.click("#tab-review")
    page.fill("#review-text", f"The office opens at 9. The tea is good {MARKUP} today.")
    page.fill("#domain", MARKUP)
    page.keyboard.press("Enter")
    page.locator("#sentences button").first.focus()
    page.keyboard.type("31")
    expect(page.locator("#totals tr").last.locator("td")).to_have_text(
        ["All", "2/2", "0", "1", "0", "1", "2.00", "50%"]
    )
    page.reload()
    expect(page.locator("[aria-pressed=true]")).to_have_text(["3", "1"])
    expect(page.locator("main img")).to_have_count(0)
    assert page.locator("html").evaluate("root => root.scrollWidth") == 360
    with page.expect_download() as download:
        page.get_by_text("Export ratings").click()
    assert "The office opens at 9." in download.value.path().read_text("utf-8")


def test_translate_view_lists_findings_until_they_are_gone(open_page, start_server):
    class ConstantEngine(TranslationEngine):
        source, target = get_language("en"), get_language("hi")

        def translate_batch(self, segments, nbest_size, detail):
            return [[Hypothesis("खतरा है।")] for _ in segments]

    page = open_page(start_server(ConstantEngine()))
    page.locator("#source").fill("There is no danger.")
    findings = page.get_by_role("status", name="Possible errors")
    expect(findings).to_contain_text("negation missing. The text has “no”, the translation none.")
    page.locator("#source").fill("There is danger.")
    expect(page.locator("#findings")).to_be_empty()
