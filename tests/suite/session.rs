//! A running viewer under a window manager, with a keyboard and a mouse.

use std::fs;
use std::process::Stdio;

use image::RgbImage;

use crate::program::{Desk, Running, wait_for};
use crate::window::above_status;

pub struct Session {
    pub desk: Desk,
    pub viewer: Running,
    _manager: Running,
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
        let viewer = Running(desk.command(arguments).spawn().unwrap());
        let find =
            || desk.tool("xdotool").args(["search", "--onlyvisible", "--name", "Wavefall"]).output().unwrap().stdout;
        let window =
            wait_for("the window", || String::from_utf8(find()).ok().filter(|id| !id.is_empty())).trim().to_owned();
        Self { desk, viewer, _manager: manager, window }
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

    pub fn click(&self, x: u32, y: u32) {
        self.act(&format!("windowactivate --sync W mousemove --window W {x} {y} sleep 0.25 click 1 sleep 0.25"));
    }

    /// `held` is a key to hold down meanwhile, or empty.
    pub fn drag(&self, [x, y]: [u32; 2], [to_x, to_y]: [u32; 2], held: &str) {
        let [down, up] =
            ["keydown", "keyup"].map(|verb| if held.is_empty() { "sleep 0".into() } else { format!("{verb} {held}") });
        self.act(&format!(
            "windowactivate --sync W mousemove --window W {x} {y} sleep 0.2 {down} mousedown 1 sleep 0.2"
        ));
        self.act(&format!("mousemove --window W {to_x} {to_y} sleep 0.2 mouseup 1 {up} sleep 0.3"));
    }

    pub fn wait_for_title(&self, start: &str) {
        let title = || self.desk.tool("xdotool").args(["getwindowname", &self.window]).output().unwrap().stdout;
        wait_for(start, || title().starts_with(start.as_bytes()).then_some(()));
    }

    /// A dialog dims the top bar, and takes the keyboard a frame later.
    pub fn wait_for_dialog(&self, is_open: bool) {
        self.wait_until("a dialog to open or close", |picture| (picture[(2, 2)].0 != [19, 23, 32]) == is_open);
        self.act(if is_open { "sleep 0.3" } else { "sleep 0" });
    }

    /// Opens a dialog with `key`, types `text` and presses Enter.
    pub fn answer(&self, key: &str, text: &str) {
        self.act(&format!("windowactivate --sync W key {key}"));
        self.wait_for_dialog(true);
        self.act(&format!("type {text}"));
        self.act("key Return");
        self.wait_for_dialog(false);
    }

    pub fn read_when_written(&self, name: &str) -> String {
        String::from_utf8_lossy(&wait_for(name, || fs::read(self.desk.path(name)).ok())).into_owned()
    }

    pub fn export(&self, key: &str, name: &str) -> String {
        fs::remove_file(self.desk.path(name)).ok();
        self.answer(key, name);
        self.read_when_written(name)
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
