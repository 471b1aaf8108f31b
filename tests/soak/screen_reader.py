"""A client of AT-SPI, as a screen reader is, on a D-Bus session of its own."""

import os
import subprocess
from pathlib import Path

import dbus

LAUNCHER = "/usr/libexec/at-spi-bus-launcher"
# In an item of AT-SPI's cache.
OBJECT, NAME = 0, 6
ON_SCREEN = dbus.UInt32(0)


class ScreenReader:
    def __init__(self, folder: Path) -> None:
        configuration = Path(__file__).resolve().parents[1] / "peers/session-bus.conf"
        daemon = ["dbus-daemon", f"--config-file={configuration}", f"--address=unix:dir={folder}", "--print-address"]
        self.session = subprocess.Popen(daemon, stdout=subprocess.PIPE, text=True)
        self.address, self.bus = self.session.stdout.readline().strip(), None
        # Without the last, it would turn accessibility on in the user's own settings.
        variables = {"DBUS_SESSION_BUS_ADDRESS": self.address, "XDG_RUNTIME_DIR": folder, "GSETTINGS_BACKEND": "memory"}
        self.launcher = subprocess.Popen([LAUNCHER, "--launch-immediately", "--a11y=1"], env=os.environ | variables)

    def connect(self) -> bool:
        """Says whether the accessibility bus is up yet."""
        session = dbus.bus.BusConnection(self.address)
        if session.name_has_owner("org.a11y.Bus"):
            address = session.call_blocking("org.a11y.Bus", "/org/a11y/bus", "org.a11y.Bus", "GetAddress", "", [])
            self.bus = dbus.bus.BusConnection(address)
        session.close()
        return self.bus is not None

    def call(self, owner: str, path: str, method: str, *arguments: object) -> object:
        interface, member = f"org.a11y.atspi.{method}".rsplit(".", 1)
        return self.bus.call_blocking(owner, path, interface, member, None, arguments)

    def middle_of(self, name: str) -> tuple[int, int] | None:
        """On the screen, if it is there just now. A control comes after the label that it is named by."""
        try:
            desktop = "org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root"
            owner = self.call(*desktop, "Accessible.GetChildren")[0][0]
            items = self.call(owner, "/org/a11y/atspi/cache", "Cache.GetItems")
            widget = [item[OBJECT] for item in items if item[NAME] == name][-1]
            x, y, width, height = self.call(*widget, "Component.GetExtents", ON_SCREEN)
        except (dbus.DBusException, IndexError):
            return None
        return x + width // 2, y + height // 2

    def close(self) -> None:
        """The launcher ends with the session."""
        self.session.terminate()
        self.launcher.wait()
