//! The window on Wayland, under headless Weston.

use std::fs;
use std::process::Stdio;

use crate::install::desktop_entry;
use crate::program::{Desk, Running, wait_for};
use crate::window::hot_pixels;

/// What the compositor shows, which is not what the viewer says it drew.
fn screen(desk: &Desk) -> Option<image::RgbImage> {
    let folder = tempfile::tempdir().unwrap();
    let mut shooter = desk.tool("weston-screenshooter");
    shooter.current_dir(&folder).env("XDG_PICTURES_DIR", folder.path()).output().unwrap();
    Some(image::open(fs::read_dir(&folder).unwrap().next()?.unwrap().path()).ok()?.into_rgb8())
}

#[test]
fn emulated_the_viewer_shares_is_shown_and_names_its_desktop_entry() {
    let desk = Desk::new().with_layer();
    let runtime = desk.path("");
    let desk = desk.env("XDG_RUNTIME_DIR", runtime);
    let mut weston = desk.tool("weston");
    // --debug allows screenshots. Weston 10 sometimes crashes under --use-pixman.
    weston.args(["--backend=headless-backend.so", "--use-gl", "--width=1000", "--height=700", "--debug"]);
    weston.args(["--no-config", "--socket=wayland-test"]).stderr(Stdio::null());
    let _weston = Running(weston.spawn().expect("the tests need Weston"));
    wait_for("Weston", || desk.path("wayland-test").exists().then_some(()));
    let desk = desk.env("WAYLAND_DISPLAY", "wayland-test");

    let viewer = Running(desk.command("demo --duration 0.1").spawn().unwrap());
    wait_for("the waterfall", || screen(&desk).filter(|picture| hot_pixels(picture) > 10_000));
    drop(viewer);

    let desk = desk.env("WAYLAND_DEBUG", "client");
    let ran = desk.run("demo --interop shared --frames 5 --stats stats.json --screenshot last.png");
    ran.text();
    let stats = desk.json("stats.json");
    assert_eq!([&stats["interop"], &stats["gl_binding"]], ["shared", "egl"]);
    assert_eq!(desk.picture("last.png").dimensions(), (920, 644), "the window fits the screen");
    assert!(ran.errors().contains(&format!("set_app_id(\"{}\")", desktop_entry("StartupWMClass"))));
}
