"""Make the README's picture of a report: python docs/figures/photograph.py. It needs Chromium."""

import subprocess
import tempfile
from pathlib import Path

from sklearn.datasets import load_breast_cancer

import gausskit as gk

TWO_PARTS = """
<style>body { margin: 0; display: flex } iframe { width: 50vw; height: 100vh; border: 1px solid #ccc }</style>
<iframe src="report.html"></iframe><iframe src="report.html#section-2"></iframe>
"""


def main():
    tumours = load_breast_cancer(as_frame=True)
    table = tumours.data.assign(diagnosis=tumours.target_names[tumours.target])
    with tempfile.TemporaryDirectory() as folder:
        gk.report(table, "diagnosis", Path(folder, "report.html"), title="Breast tumours")
        page = Path(folder, "parts.html")
        page.write_text(TWO_PARTS, encoding="utf-8")
        picture = f"--screenshot={Path(__file__).with_name('report.png')}"
        # Chromium will not start its sandbox as root, and the page is our own.
        options = ["--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1500,755"]
        subprocess.run(["chromium", *options, picture, page.as_uri()], check=True)


if __name__ == "__main__":
    main()
