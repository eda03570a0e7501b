"""One way to drive a page, so that a test runs unchanged in Chromium and in Firefox."""

import json


class Tab:
    """What can be read from a page. Each browser adds `evaluate`, and the user's actions."""

    def each(self, selector, expression):
        """`expression` for every element that matches, which it calls `it`."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.map((it) => {expression})")

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.each(selector, "it.innerText")]

    def text(self, selector):
        return self.texts(selector)[0]

    def figure(self, selector):
        return int(self.each(selector, "it.value")[0])

    def middle(self, selector):
        """Scroll to an element, and give the point of the window where its middle then is."""
        self.each(selector, "it.scrollIntoView({block: 'center'})")
        (box,) = self.each(selector, "it.getBoundingClientRect().toJSON()")
        return round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)


class Chromium(Tab):
    def __init__(self, open_page):
        self.open_page = open_page
        self.page = None

    def open(self, path):
        if self.page is None:
            self.page = self.open_page(path)
        else:
            self.page.goto(path.as_uri())
            self.page.wait_for_selector("#packages tbody tr")

    def back(self):
        self.page.go_back()
        self.page.wait_for_selector("#packages tbody tr")

    def evaluate(self, expression):
        return self.page.evaluate(expression)

    def click(self, selector):
        self.page.click(selector)

    def click_at(self, x, y, times=1):
        self.page.mouse.click(x, y, click_count=times)

    def choose(self, selector, value):
        self.page.select_option(selector, value)

    def fill(self, selector, text):
        self.page.fill(selector, text)

    def press(self, keys):
        self.page.keyboard.press(keys)
