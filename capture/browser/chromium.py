"""Finding a browser to drive, and installing one if there is none."""

import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ...queries.errors import DriftfloorError

COMMANDS = ("google-chrome", "google-chrome-stable", "microsoft-edge", "chromium", "chromium-browser")
MAC_APPS = ("Google Chrome", "Microsoft Edge", "Chromium")
WINDOWS_APPS = (
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
    "Chromium/Application/chrome.exe",
)
# The address bar's pop-ups are pages that load with every context, and take most of its processor time.
# Chromium obeys only the last such list, so this one repeats what matters in Playwright's.
FEATURES_OFF = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,AimEnabled,LensOverlay,MediaRouter,"
    "Translate,AvoidUnnecessaryBeforeUnloadCheckSync,AvoidCorsURLLoaderRestartOnRedirect,"
    "DestroyProfileOnBrowserClose,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,PaintHolding,"
    "ThirdPartyStoragePartitioning,OptimizationHints,NetworkTimeServiceQuerying,PreconnectToSearch,"
    "TcpPortRandomizationWin,msForceBrowserSignIn,msEdgeUpdateLaunchServicesPreferredVersion"
)
QUIET = (
    f"--disable-features={FEATURES_OFF}",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
)
NO_BROWSER = (
    "No browser was found. Install Chrome, Edge or Chromium, or run "
    "`python -m playwright install chromium`, or set DRIFTFLOOR_BROWSER to a browser's path."
)


def installed_browser() -> str | None:
    if chosen := os.environ.get("DRIFTFLOOR_BROWSER"):
        if not (path := shutil.which(chosen)):
            raise DriftfloorError(
                f"DRIFTFLOOR_BROWSER names {chosen}, which is not a program. Correct or unset it."
            )
        return path
    mac_folders = (Path("/Applications"), Path.home() / "Applications")
    windows_folders = filter(None, map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")))
    places = [
        *filter(None, map(shutil.which, COMMANDS)),
        *(folder / f"{app}.app/Contents/MacOS/{app}" for app in MAC_APPS for folder in mac_folders),
        *(Path(folder, app) for folder in windows_folders for app in WINDOWS_APPS),
    ]
    return next((str(place) for place in places if Path(place).is_file()), None)


def has_screen() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def launch_options(downloaded: str) -> dict[str, Any]:
    """`downloaded` is where Playwright keeps its own build, if it has one."""
    path = installed_browser() or downloaded
    if not Path(path).is_file():
        raise DriftfloorError(NO_BROWSER)
    return {
        "executable_path": path,
        "args": [*QUIET, *shlex.split(os.environ.get("DRIFTFLOOR_BROWSER_ARGS", ""))],
        # Containers and root, both common on Linux, cannot start the sandbox.
        "chromium_sandbox": sys.platform != "linux",
        # The wave decides how to stop; a browser closed under it would turn draws into errors.
        "handle_sigint": False,
        "handle_sigterm": False,
    }


def _is_downloaded() -> bool:
    from playwright.sync_api import sync_playwright

    def check() -> bool:
        with sync_playwright() as playwright:
            return Path(playwright.chromium.executable_path).is_file()

    with ThreadPoolExecutor(1) as thread:  # Playwright's sync API refuses a notebook's event loop
        return thread.submit(check).result()


def _succeeds(*command: str) -> bool:
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, check=False
    )
    return done.returncode == 0


def ensure_browser() -> None:
    """Uses an installed browser; else Playwright's download; else, as root on Debian, its package."""
    if installed_browser() or _is_downloaded():
        return
    print("Installing a browser. This happens once, and can take a few minutes.", file=sys.stderr)
    can_use_apt = sys.platform == "linux" and os.geteuid() == 0 and shutil.which("apt-get")
    playwright = (sys.executable, "-m", "playwright")
    if _succeeds(*playwright, "install", "--no-shell", "chromium"):
        if can_use_apt:
            _succeeds(*playwright, "install-deps", "chromium")
        return
    if can_use_apt:
        _succeeds("apt-get", "update")
        _succeeds("apt-get", "install", "--yes", "--no-install-recommends", "chromium")
    if not installed_browser():
        raise DriftfloorError(NO_BROWSER)
