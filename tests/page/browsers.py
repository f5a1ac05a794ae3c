"""The system's own browsers, each with a fresh profile and no network but loopback."""

import os

from support import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
# Playwright's profile turns off updates, health reports and safe browsing. These are the rest.
FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
    "extensions.blocklist.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
    # No name is looked up.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
}


def chromium(driver, _home):
    return driver.chromium.launch(executable_path=program("chromium", "google-chrome"), args=[*QUIET, LOOPBACK_ONLY])


def firefox(driver, home):
    """This channel drives a stock Firefox, over WebDriver BiDi."""
    return driver.firefox.launch(
        channel="moz-firefox",
        executable_path=program("firefox-esr", "firefox"),
        firefox_user_prefs=FIREFOX_PREFERENCES,
        env=os.environ | {"HOME": str(home), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
    )


LAUNCHERS = {"chromium": chromium, "firefox": firefox}
