//! The window's tabs with no window, driven frame by frame. Widgets are found by their accessible names.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use egui::{Event, Key, Modifiers, MouseWheelUnit, OutputCommand, PointerButton, Pos2, Rect, Role, UiBuilder, vec2};
use egui_kittest::kittest::NodeT;
use egui_kittest::{Harness, Node};
use image::{DynamicImage, RgbImage, RgbaImage};
use wavefall::cli;
use wavefall::gpu::interop::InteropChoice;
use wavefall::gpu::opengl::{Framebuffer, open_offscreen};
use wavefall::screen::{DeviceOptions, Devices};
use wavefall::settings::Preferences;
use wavefall::stream::Counts;
use wavefall::widgets::theme;
use wavefall::window::{Opening, Shell, WindowOptions};

use crate::program::{Desk, is_own_process, run_in_own_process, wait_for};
use crate::window::hot_pixels;

const SIZE: [usize; 2] = [920, 644];

/// Runs `test` in a process of its own, whose folder, settings and environment are those of a desk.
pub fn alone(test: impl FnOnce(Desk)) {
    alone_at(|| Desk::new().without_sound().without_radios(), test);
}

pub fn alone_at(desk: impl FnOnce() -> Desk, test: impl FnOnce(Desk)) {
    if is_own_process() { test(Desk::current()) } else { run_in_own_process(&desk()) }
}

/// The screens must drop before the devices.
struct Parts {
    shell: Shell,
    devices: Devices,
}

pub struct Tabs {
    harness: Harness<'static, Parts>,
    is_woken: Arc<AtomicBool>,
    next_frame: Option<Instant>,
    has_quit: bool,
    /// What has last been put on the clipboard.
    pub copied: String,
}

impl Tabs {
    /// Takes the viewer's own command line, split at spaces.
    pub fn start(arguments: &str) -> Self {
        let matches = cli::definition().get_matches_from(["wavefall"].into_iter().chain(arguments.split(' ')));
        let mut tabs = None;
        let show = |options: WindowOptions, mut preferences: Preferences, first| {
            preferences.override_theme(options.theme);
            tabs = Some(Self::open(preferences, first));
            Ok(())
        };
        cli::view_with(&matches, show).unwrap();
        tabs.unwrap()
    }

    pub fn open(preferences: Preferences, first: Opening) -> Self {
        assert!(is_own_process(), "call this from within `alone`");
        // A proof of sharing would run the test program as if it were the viewer.
        let options = DeviceOptions { interop: InteropChoice::Copy, ..Default::default() };
        let devices = Devices::open(&open_offscreen(options.gl).unwrap(), &options).unwrap();
        let is_woken = Arc::new(AtomicBool::new(true));
        let flag = is_woken.clone();
        let wake = Arc::new(move || flag.store(true, Ordering::SeqCst));
        let shell = Shell::open(&devices, preferences, first, wake).unwrap();
        let lay_out = |ui: &mut egui::Ui, Parts { shell, devices }: &mut Parts| {
            // The harness has a margin, which the window has not.
            let ui = &mut ui.new_child(UiBuilder::new().max_rect(ui.ctx().content_rect()));
            shell.lay_out(ui, devices, 0.0).unwrap();
            shell.show_departure(ui);
        };
        let builder = Harness::builder().with_size(SIZE.map(|side| side as f32)).with_step_dt(1.0 / 60.0);
        let harness = builder.with_context_setup(theme::apply).build_ui_state(lay_out, Parts { shell, devices });
        Self { harness, is_woken, next_frame: None, has_quit: false, copied: String::new() }
    }

    fn frame(&mut self) {
        if self.has_quit {
            return;
        }
        let Parts { shell, devices } = self.harness.state_mut();
        shell.check().unwrap();
        shell.paint(devices).unwrap();
        self.harness.step();
        self.harness.check_accessibility();
        let delay = self.harness.output().viewport_output[&egui::ViewportId::ROOT].repaint_delay;
        self.next_frame = Instant::now().checked_add(delay);
        for command in &self.harness.output().platform_output.commands {
            if let OutputCommand::CopyText(text) = command {
                self.copied.clone_from(text);
            }
        }
        self.has_quit = self.harness.state_mut().shell.carry_on_departure();
    }

    /// Gives `events` to one frame, and lets the next show what they did.
    fn send(&mut self, events: impl IntoIterator<Item = Event>) {
        self.harness.input_mut().events.extend(events);
        self.frame();
        self.frame();
    }

    /// Runs frames until `ready` gives something. As in the window, there is a frame only when one is asked for.
    #[track_caller]
    pub fn wait<T>(&mut self, what: &str, mut ready: impl FnMut(&mut Self) -> Option<T>) -> T {
        wait_for(what, || {
            assert!(!self.has_quit, "it quit before {what}");
            if self.is_woken.swap(false, Ordering::SeqCst) || self.next_frame.is_some_and(|due| due <= Instant::now()) {
                self.frame();
            }
            ready(self)
        })
    }

    /// The name of everything on show, in the order in which it was laid out.
    pub fn names(&self) -> Vec<String> {
        self.harness.root().children_recursive().filter_map(|node| name_of(&node)).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.node(name).is_some()
    }

    /// A row's label comes before its control, and the control is the one that is wanted.
    fn node(&self, name: &str) -> Option<Node<'_>> {
        self.harness.root().children_recursive().filter(|node| name_of(node).is_some_and(|own| own == name)).last()
    }

    /// Waits until `name` is there and enabled, and says where.
    #[track_caller]
    pub fn find(&mut self, name: &str) -> Rect {
        self.wait(name, |tabs| Some(tabs.node(name).filter(|node| !node.accesskit_node().is_disabled())?.rect()))
    }

    /// Waits for a name that has `part` in it, and returns all of it.
    #[track_caller]
    pub fn read(&mut self, part: &str) -> String {
        self.wait(part, |tabs| tabs.names().into_iter().find(|name| name.contains(part)))
    }

    /// What a field or a list shows.
    #[track_caller]
    pub fn value(&mut self, name: &str) -> String {
        self.wait(name, |tabs| tabs.node(name)?.value())
    }

    /// The title of the dialog that is open.
    pub fn dialog(&self) -> Option<String> {
        let mut nodes = self.harness.root().children_recursive();
        name_of(&nodes.find(|node| node.accesskit_node().role() == Role::Dialog)?)
    }

    #[track_caller]
    pub fn wait_for_dialog(&mut self, title: Option<&str>) {
        self.wait(title.unwrap_or("the dialog to close"), |tabs| (tabs.dialog().as_deref() == title).then_some(()));
    }

    pub fn title(&mut self) -> String {
        self.harness.state_mut().shell.name().into()
    }

    /// The point that is these shares of the way across `name` and down it.
    #[track_caller]
    pub fn place(&mut self, name: &str, across: f32, down: f32) -> Pos2 {
        self.find(name).lerp_inside(vec2(across, down))
    }

    /// Scrolls to `name`, and clicks it with the mouse once it lies still.
    #[track_caller]
    pub fn click(&mut self, name: &str) {
        self.find(name);
        self.node(name).unwrap().scroll_to_me();
        let mut last = None;
        let at = self.wait(name, |tabs| {
            tabs.frame();
            let at = tabs.node(name)?.rect().center();
            tabs.harness.input_mut().events.push(Event::PointerMoved(at));
            (last.replace(at) == Some(at)).then_some(at)
        });
        self.click_at(at, 1);
    }

    pub fn click_at(&mut self, at: Pos2, times: usize) {
        let click = [true, false].map(|is_down| button(at, is_down, Modifiers::NONE));
        self.send([Event::PointerMoved(at)].into_iter().chain(click.into_iter().cycle().take(2 * times)));
        self.send([Event::PointerGone]);
    }

    #[track_caller]
    pub fn choose(&mut self, list: &str, option: &str) {
        self.click(list);
        self.click(option);
    }

    pub fn drag(&mut self, from: Pos2, to: Pos2, held: Modifiers) {
        let (start, end) = (Event::PointerMoved(from), Event::PointerMoved(to));
        for event in [start, button(from, true, held), end, button(to, false, held), Event::PointerGone] {
            self.send([event]);
        }
    }

    /// Turns the wheel to zoom in, by one notch a frame.
    pub fn zoom(&mut self, about: Pos2, notches: usize) {
        self.wheel(about, std::iter::repeat_n(1.0, notches));
    }

    /// Turns the wheel by each of `steps` notches in turn, one step a frame. Zooming in is positive.
    pub fn wheel(&mut self, about: Pos2, steps: impl IntoIterator<Item = f32>) {
        let (unit, phase, source) = (MouseWheelUnit::Line, egui::TouchPhase::Move, egui::MouseWheelSource::Wheel);
        self.send([Event::PointerMoved(about)]);
        for step in steps {
            self.send([Event::MouseWheel { unit, delta: vec2(0.0, step), phase, source, modifiers: Modifiers::NONE }]);
        }
        self.send([Event::PointerGone]);
    }

    /// Leaves the pointer on `name`.
    #[track_caller]
    pub fn hover(&mut self, name: &str) {
        let at = self.find(name).center();
        self.send([Event::PointerMoved(at)]);
    }

    /// Turns the wheel over `name`. Up is positive.
    #[track_caller]
    pub fn turn(&mut self, name: &str, notches: f32) {
        let (unit, phase, source) = (MouseWheelUnit::Line, egui::TouchPhase::Move, egui::MouseWheelSource::Wheel);
        self.hover(name);
        self.send([Event::MouseWheel { unit, delta: vec2(0.0, notches), phase, source, modifiers: Modifiers::NONE }]);
        self.send([Event::PointerGone]);
    }

    /// Gives `name` the keyboard, as a screen reader does.
    #[track_caller]
    pub fn focus(&mut self, name: &str) {
        self.find(name);
        self.node(name).unwrap().focus();
        self.send([]);
    }

    /// Whether a button that stays down is down.
    pub fn is_chosen(&self, name: &str) -> bool {
        self.node(name).is_some_and(|node| node.accesskit_node().toggled() == Some(egui::accesskit::Toggled::True))
    }

    /// `keys` are such as "Space" and "ctrl+t", with spaces between them.
    pub fn press(&mut self, keys: &str) {
        for name in keys.split(' ') {
            let (name, modifiers) =
                name.strip_prefix("ctrl+").map_or((name, Modifiers::NONE), |name| (name, Modifiers::COMMAND));
            let key = Key::from_name(name).unwrap();
            self.send([true, false].map(|pressed| Event::Key {
                key,
                physical_key: None,
                pressed,
                repeat: false,
                modifiers,
            }));
        }
    }

    pub fn type_text(&mut self, text: &str) {
        self.send([Event::Text(text.into())]);
    }

    #[track_caller]
    pub fn wait_for_focus(&mut self, name: &str) {
        self.wait(&format!("the keyboard to be in {name}"), |tabs| tabs.node(name)?.is_focused().then_some(()));
    }

    /// Clicks a field, replaces its text and presses Enter.
    #[track_caller]
    pub fn enter(&mut self, field: &str, text: &str) {
        self.click(field);
        self.press("ctrl+a");
        self.type_text(text);
        self.press("Enter");
    }

    /// Opens an export's dialog with `key`, names a new file, and waits for it. An array's axes are returned.
    #[track_caller]
    pub fn export(&mut self, key: &str, name: &str) -> String {
        let last = if name.ends_with(".npy") { format!("{name}.json") } else { name.into() };
        // Just after a new setting there are no traces. The viewer says so, and is asked again once the message has gone.
        let is_too_early = |tabs: &Self| tabs.names().iter().any(|name| name.contains("there are no spectra yet"));
        self.wait(&format!("spectra for {name}"), |tabs| {
            if is_too_early(tabs) {
                return None;
            }
            let _ = [name, &last].map(fs::remove_file);
            tabs.press(key);
            tabs.wait_for_focus("File name");
            tabs.type_text(name);
            tabs.press("Enter");
            tabs.wait_for_dialog(None);
            tabs.wait(name, |tabs| (fs::exists(&last).unwrap() || is_too_early(tabs)).then_some(()));
            fs::read_to_string(&last).ok()
        })
    }

    /// Exports the spectrogram until its times and frequencies are as awaited, and returns them.
    #[track_caller]
    pub fn axes_when(&mut self, name: &str, is_awaited: impl Fn(&[f64], &[f64]) -> bool) -> [Vec<f64>; 2] {
        self.wait(&format!("the axes of {name}"), |tabs| {
            let axes: serde_json::Value = serde_json::from_str(&tabs.export("ctrl+g", name)).unwrap();
            let axes = ["time_s", "frequency_hz"].map(|key| serde_json::from_value(axes[key].clone()).unwrap());
            Some(axes).filter(|[times, frequencies]: &[Vec<f64>; 2]| is_awaited(times, frequencies))
        })
    }

    /// What OpenGL draws in the pane `name`, without egui's marks on it.
    #[track_caller]
    pub fn look(&mut self, name: &str) -> RgbImage {
        let pane = self.find(name);
        let Parts { shell, devices } = self.harness.state_mut();
        let draw = || {
            devices.interop.gl().clear([0.0; 4])?;
            shell.draw(SIZE[1])
        };
        let pixels = Framebuffer::capture(devices.interop.gl(), SIZE, draw).unwrap();
        let whole = DynamicImage::from(RgbaImage::from_raw(SIZE[0] as u32, SIZE[1] as u32, pixels).unwrap());
        whole.crop_imm(pane.left() as u32, pane.top() as u32, pane.width() as u32, pane.height() as u32).into_rgb8()
    }

    #[track_caller]
    pub fn look_until(&mut self, name: &str, what: &str, ready: impl Fn(&RgbImage) -> bool) -> RgbImage {
        self.wait(what, |tabs| Some(tabs.look(name)).filter(&ready))
    }

    #[track_caller]
    pub fn wait_for_signal(&mut self) {
        self.look_until("Waterfall", "a signal", |picture| hot_pixels(picture) > 20);
    }

    /// Quits, and answers no question.
    pub fn close(mut self) -> Counts {
        self.press("ctrl+q");
        self.ending()
    }

    /// Waits for it to quit, which must be with nothing lost.
    pub fn ending(self) -> Counts {
        self.outcome().unwrap()
    }

    /// Waits for it to quit. Fails with what would make the exit status 1.
    pub fn outcome(mut self) -> anyhow::Result<Counts> {
        wait_for("it to quit", || {
            self.frame();
            self.has_quit.then_some(())
        });
        let shell = &mut self.harness.state_mut().shell;
        let counts = shell.stop()?;
        shell.check_losses().map(|()| counts)
    }
}

fn name_of(node: &Node<'_>) -> Option<String> {
    let node = node.accesskit_node();
    if node.role() == Role::Label { node.value() } else { node.label() }
}

fn button(pos: Pos2, pressed: bool, modifiers: Modifiers) -> Event {
    Event::PointerButton { pos, button: PointerButton::Primary, pressed, modifiers }
}

impl Drop for Tabs {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("on show: {:?}", self.names());
        }
    }
}
