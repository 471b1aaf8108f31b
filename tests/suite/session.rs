//! A running viewer under a window manager, with a keyboard, a mouse and a screen reader.

use std::fs;
use std::process::Stdio;

use egui::{Rect, vec2};
use image::RgbImage;

use crate::program::{Desk, Running, wait_for};
use crate::screen_reader::{ScreenReader, Widget};
use crate::window::above_status;

/// The fields drop in order, and the display goes with the desk.
pub struct Session {
    pub viewer: Running,
    reader: ScreenReader,
    _manager: Running,
    pub desk: Desk,
    window: String,
}

impl Session {
    pub fn start(desk: Desk, arguments: &str) -> Self {
        let manager = Running(
            desk.tool("openbox").stderr(Stdio::null()).stdout(Stdio::null()).spawn().expect("the tests need openbox"),
        );
        wait_for("the window manager", || {
            desk.tool("xdotool").arg("get_desktop").output().unwrap().status.success().then_some(())
        });
        let reader = ScreenReader::start(&desk);
        let viewer = Running(desk.command(arguments).env("DBUS_SESSION_BUS_ADDRESS", &reader.address).spawn().unwrap());
        let find =
            || desk.tool("xdotool").args(["search", "--onlyvisible", "--name", "Wavefall"]).output().unwrap().stdout;
        let window =
            wait_for("the window", || String::from_utf8(find()).ok().filter(|id| !id.is_empty())).trim().to_owned();
        Self { desk, viewer, reader, _manager: manager, window }
    }

    /// Runs xdotool, with `W` standing for the window.
    pub fn act(&self, commands: &str) {
        let words = commands.split(' ').map(|word| if word == "W" { &self.window } else { word });
        assert!(self.desk.tool("xdotool").args(words).status().unwrap().success(), "{commands}");
    }

    /// The window's pixels above its status bar, if they can be had just now.
    pub fn look(&self) -> Option<RgbImage> {
        let dump = self.desk.tool("xwd").args(["-silent", "-nobdrs", "-id", &self.window]).output().unwrap().stdout;
        let field = |index: usize| {
            dump.get(4 * index..4 * index + 4).map(|bytes| u32::from_be_bytes(bytes.try_into().unwrap()))
        };
        let (start, width, height, pixel, line) =
            (field(0)? + 12 * field(19)?, field(4)?, field(5)?, field(11)? / 8, field(12)?);
        let at = |x, y| (start + y * line + pixel * x) as usize;
        (dump.len() >= at(0, height)).then(|| {
            above_status(&RgbImage::from_fn(width, height, |x, y| [2, 1, 0].map(|byte| dump[at(x, y) + byte]).into()))
        })
    }

    pub fn wait_until(&self, what: &str, ready: impl Fn(&RgbImage) -> bool) -> RgbImage {
        wait_for(what, || self.look().filter(&ready))
    }

    pub fn wait_until_still(&self) -> RgbImage {
        wait_for("the picture to stop", || {
            let before = self.look()?;
            std::thread::sleep(std::time::Duration::from_millis(700));
            self.look().filter(|after| *after == before)
        })
    }

    pub fn id(&self) -> u32 {
        self.window.parse().unwrap()
    }

    /// Waits until `ready` makes something of a widget that is so named.
    #[track_caller]
    fn with_widget<T>(&self, name: &str, ready: impl Fn(&Widget) -> Option<T>) -> T {
        wait_for(name, || self.reader.widgets()?.iter().filter(|widget| widget.name == name).find_map(&ready))
    }

    /// Waits for a widget, and says where on the screen it is.
    #[track_caller]
    pub fn find(&self, name: &str) -> Rect {
        self.with_widget(name, |widget| self.reader.area_of(widget))
    }

    /// Waits for a name that has `part` in it, and returns all of it.
    #[track_caller]
    pub fn read(&self, part: &str) -> String {
        wait_for(part, || self.reader.widgets()?.into_iter().find(|widget| widget.name.contains(part))).name
    }

    /// As a screen reader does it, with no mouse.
    #[track_caller]
    pub fn click(&self, name: &str) {
        self.with_widget(name, |widget| self.reader.activate(widget).then_some(()));
    }

    /// Moves the mouse these shares of the way across `name` and down it.
    #[track_caller]
    pub fn point_at(&self, name: &str, across: f32, down: f32) {
        let at = self.find(name).lerp_inside(vec2(across, down)).round();
        self.act(&format!("windowactivate --sync W mousemove {} {}", at.x, at.y));
    }

    pub fn wait_for_title(&self, start: &str) {
        let title = || self.desk.tool("xdotool").args(["getwindowname", &self.window]).output().unwrap().stdout;
        wait_for(start, || title().starts_with(start.as_bytes()).then_some(()));
    }

    #[track_caller]
    pub fn wait_for_dialog(&self, title: Option<&str>) {
        wait_for(title.unwrap_or("the dialog to close"), || {
            let dialog = self.reader.widgets()?.into_iter().find(|widget| widget.is_dialog);
            (dialog.map(|dialog| dialog.name).as_deref() == title).then_some(())
        });
    }

    /// Types `text` and Enter, once a dialog has given the keyboard to `field`.
    #[track_caller]
    pub fn fill_in(&self, field: &str, text: &str) {
        self.act("windowactivate --sync W");
        self.with_widget(field, |widget| widget.has_focus.then_some(()));
        self.act(&format!("type {text}"));
        self.act("key Return");
    }

    /// Opens an export's dialog with `key`, and names the file.
    pub fn answer(&self, key: &str, name: &str) {
        self.act(&format!("windowactivate --sync W key {key}"));
        self.fill_in("File name", name);
        self.wait_for_dialog(None);
    }

    pub fn read_when_written(&self, name: &str) -> String {
        String::from_utf8_lossy(&wait_for(name, || fs::read(self.desk.path(name)).ok())).into_owned()
    }

    pub fn export(&self, key: &str, name: &str) -> String {
        fs::remove_file(self.desk.path(name)).ok();
        self.answer(key, name);
        self.read_when_written(name)
    }

    /// Closes the window as its button would, and waits for the dialog that this opens.
    #[track_caller]
    pub fn ask_to_close(&self, title: &str) {
        wait_for(title, || {
            // A window manager that has only just started can miss the key.
            self.act("windowactivate --sync W key alt+F4 sleep 1");
            self.reader.widgets()?.into_iter().find(|widget| widget.is_dialog && widget.name == title)
        });
    }

    pub fn close(mut self) -> Desk {
        self.act("windowactivate --sync W key alt+F4");
        let status = wait_for("the viewer to exit", || {
            std::thread::sleep(std::time::Duration::from_millis(300));
            // A window manager that has only just started can miss the key.
            self.desk.tool("xdotool").args(["key", "alt+F4"]).status().unwrap();
            self.viewer.0.try_wait().unwrap()
        });
        assert!(status.success());
        std::mem::replace(&mut self.desk, Desk::new())
    }
}

/// What the window showed when a test failed.
fn keep_evidence(session: &Session) {
    let path = std::env::temp_dir()
        .join(format!("{}.png", std::thread::current().name().unwrap_or("window").replace("::", "-")));
    if session.look().is_some_and(|picture| picture.save(&path).is_ok()) {
        eprintln!("the window is in {}", path.display());
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if std::thread::panicking() {
            keep_evidence(self);
        }
    }
}
