//! A client of AT-SPI, as a screen reader is, on a D-Bus session of its own.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use async_io::block_on;
use egui::{Rect, pos2, vec2};
use serde::Serialize;
use serde::de::DeserializeOwned;
use zbus::Connection;
use zbus::connection::Builder;
use zbus::zvariant::{OwnedObjectPath, Type};

use crate::program::{Desk, Running, wait_for};

/// A name on the bus, and a path there.
type Object = (String, OwnedObjectPath);
/// The object, its application, its parent, its index, its children's count, and its interfaces, name, role,
/// description and states.
type Item = (Object, Object, Object, i32, i32, Vec<String>, String, u32, String, Vec<u32>);

/// From AT-SPI's lists of roles, states and kinds of coordinates.
const DIALOG: u32 = 16;
const FOCUSED: u32 = 1 << 12;
const ON_SCREEN: u32 = 0;

pub struct Widget {
    object: Object,
    pub name: String,
    pub is_dialog: bool,
    pub has_focus: bool,
}

pub struct ScreenReader {
    /// The session's, for `DBUS_SESSION_BUS_ADDRESS`.
    pub address: String,
    bus: Connection,
    session: Running,
    launcher: Running,
    _sockets: tempfile::TempDir,
}

impl ScreenReader {
    pub fn start(desk: &Desk) -> Self {
        let sockets = tempfile::tempdir().unwrap();
        let mut daemon = desk.tool("dbus-daemon");
        daemon.arg(concat!("--config-file=", env!("CARGO_MANIFEST_DIR"), "/tests/peers/session-bus.conf"));
        daemon.arg(format!("--address=unix:dir={}", sockets.path().display())).arg("--print-address");
        let mut session =
            Running(daemon.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("the tests need dbus-daemon"));
        let address = BufReader::new(session.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();

        let places = ["/usr/libexec/at-spi-bus-launcher", "/usr/lib/at-spi-bus-launcher"];
        let program = places.into_iter().find(|path| Path::new(path).exists()).expect("the tests need at-spi2-core");
        let mut launcher = desk.tool(program);
        launcher.args(["--launch-immediately", "--a11y=1"]).stdout(Stdio::null()).stderr(Stdio::null());
        // Otherwise it would turn accessibility on in the user's own settings.
        launcher.env("GSETTINGS_BACKEND", "memory");
        launcher.env("DBUS_SESSION_BUS_ADDRESS", &address).env("XDG_RUNTIME_DIR", sockets.path());
        let launcher = Running(launcher.spawn().unwrap());

        let (link, service) = (connect(&address), object("org.a11y.Bus", "/org/a11y/bus"));
        let of_bus: String =
            wait_for("the accessibility bus", || call(&link, &service, "org.a11y.Bus.GetAddress", &()));
        Self { address, bus: connect(&of_bus), session, launcher, _sockets: sockets }
    }

    /// All that the one application shows, if it answers just now.
    pub fn widgets(&self) -> Option<Vec<Widget>> {
        // Callers ask until they get what they await, and each answer takes time from the viewer.
        std::thread::sleep(std::time::Duration::from_millis(80));
        let desktop = object("org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root");
        let applications: Vec<Object> = call(&self.bus, &desktop, "org.a11y.atspi.Accessible.GetChildren", &())?;
        let cache = object(&applications.first()?.0, "/org/a11y/atspi/cache");
        let items: Vec<Item> = call(&self.bus, &cache, "org.a11y.atspi.Cache.GetItems", &())?;
        let widget = |(object, .., name, role, _, states): Item| Widget {
            object,
            name,
            is_dialog: role == DIALOG,
            has_focus: states[0] & FOCUSED != 0,
        };
        Some(items.into_iter().map(widget).collect())
    }

    /// In the screen's pixels. `None` if it has gone.
    pub fn area_of(&self, widget: &Widget) -> Option<Rect> {
        let (x, y, width, height): (i32, i32, i32, i32) =
            call(&self.bus, &widget.object, "org.a11y.atspi.Component.GetExtents", &ON_SCREEN)?;
        Some(Rect::from_min_size(pos2(x as f32, y as f32), vec2(width as f32, height as f32)))
    }

    /// Does what a click on it does. Says whether it was there to be clicked.
    pub fn activate(&self, widget: &Widget) -> bool {
        call(&self.bus, &widget.object, "org.a11y.atspi.Action.DoAction", &0) == Some(true)
    }
}

impl Drop for ScreenReader {
    fn drop(&mut self) {
        // The launcher ends with the session, and only then ends the bus and the registry that it has started.
        let _ = self.session.0.kill();
        let _ = self.launcher.0.wait();
    }
}

fn connect(address: &str) -> Connection {
    block_on(Builder::address(address).unwrap().build()).unwrap()
}

fn object(owner: &str, path: &str) -> Object {
    (owner.into(), path.try_into().unwrap())
}

fn call<T: DeserializeOwned + Type>(
    bus: &Connection,
    (owner, path): &Object,
    method: &str,
    arguments: &(impl Serialize + Type),
) -> Option<T> {
    let (interface, method) = method.rsplit_once('.').unwrap();
    let reply = block_on(bus.call_method(Some(owner.as_str()), path, Some(interface), method, arguments)).ok()?;
    Some(reply.body().deserialize().unwrap())
}
