"""Make the README's picture of a report: python docs/figures/photograph.py. It needs Chromium."""

import subprocess
import tempfile
from pathlib import Path

from sklearn.datasets import load_breast_cancer

import gausskit as gk


def main():
    tumours = load_breast_cancer(as_frame=True)
    table = tumours.data.assign(diagnosis=tumours.target_names[tumours.target])
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        gk.report(table, "diagnosis", page, title="Breast tumours")
        picture = f"--screenshot={Path(__file__).with_name('report.png')}"
        # Chromium will not start its sandbox as root, and the page is our own.
        options = ["--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1100,900"]
        subprocess.run(["chromium", *options, picture, page.as_uri()], check=True)


if __name__ == "__main__":
    main()
