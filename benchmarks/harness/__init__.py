"""What the suites share: data, timing, memory, figures and the page."""
