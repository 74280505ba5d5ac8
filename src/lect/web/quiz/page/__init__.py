"""The quiz's one page, which scores in the browser, whether it is served or published."""
