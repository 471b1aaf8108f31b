//! What a desktop and a shell are given. `scripts/test-install` tries the packages themselves.

use std::fs;

use x11rb::protocol::xproto::{AtomEnum, ConnectionExt};

use crate::program::Desk;
use crate::session::Session;

pub fn desktop_entry(key: &str) -> &'static str {
    let mut lines = include_str!("../../assets/wavefall.desktop").lines();
    lines.find_map(|line| line.strip_prefix(key)?.strip_prefix('=')).unwrap()
}

#[test]
fn managed_the_window_has_the_icon_and_the_desktop_entrys_class() {
    let session = Session::start(Desk::new().with_display(), "demo --duration 0.1");
    let (server, _) = x11rb::connect(Some(&session.desk.variable("DISPLAY"))).unwrap();
    let property = |name: &[u8]| {
        let atom = server.intern_atom(false, name).unwrap().reply().unwrap().atom;
        server.get_property(false, session.id(), atom, AtomEnum::ANY, 0, 1 << 20).unwrap().reply().unwrap()
    };
    let class = String::from_utf8(property(b"WM_CLASS").value).unwrap();
    assert_eq!(class.split('\0').nth(1), Some(desktop_entry("StartupWMClass")));
    assert_eq!(property(b"_NET_WM_ICON").value32().unwrap().take(2).collect::<Vec<_>>(), [128, 128]);
}

#[test]
fn every_file_type_of_ours_is_claimed_and_each_raw_ending_opens_as_iq() {
    let (desk, types) = (Desk::new(), include_str!("../../assets/wavefall-mime.xml"));
    let types = roxmltree::Document::parse(types).unwrap();
    let mut opened = 0;
    for glob in types.descendants().filter(|node| node.has_tag_name("glob")) {
        let kind = glob.parent().unwrap().attribute("type").unwrap();
        assert!(desktop_entry("MimeType").split(';').any(|claimed| claimed == kind), "{kind}");
        if !kind.contains("sigmf") {
            let name = glob.attribute("pattern").unwrap().replace('*', "x");
            desk.write(&name, [0; 64]);
            assert_eq!(desk.run(&format!("info --json {name}")).json()["complex"], true, "{name}");
            opened += 1;
        }
    }
    assert!(opened > 0);
}

#[test]
fn bash_completes_commands_options_and_values_but_nothing_hidden() {
    let desk = Desk::new();
    desk.write("script", desk.run("--completions bash").text());
    let offered = |line: &str| {
        let ask = r#". ./script; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _wavefall "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}""#;
        let output = desk.tool("bash").args(["-c", ask, "bash"]).args(line.split(' ')).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    assert_eq!(offered("wavefall spe"), "spectrum");
    assert_eq!(offered("wavefall doctor --base"), "--baseline");
    assert_eq!(offered("wavefall render x --colormap vi"), "viridis");
    assert_eq!(offered("wavefall tri"), "");
}

#[test]
fn the_mends_for_zsh_and_fish_still_fit_the_generated_scripts() {
    let [zsh, fish] = ["zsh", "fish"].map(|shell| Desk::new().run(&format!("--completions {shell}")).text());
    for mend in ["{_wavefall_commands; _files}", "words=($line[1]", "(*)\n_wavefall"] {
        assert!(zsh.contains(mend), "{mend}");
    }
    assert!(fish.lines().any(|line| line.contains("not __fish_seen_subcommand_from info") && line.contains("-l span")));
}

#[test]
fn each_command_has_a_man_page() {
    let desk = Desk::new();
    desk.run("--man-pages man/man1").text();
    let page = |name: &str| fs::read_to_string(desk.path(&format!("man/man1/{name}.1"))).unwrap_or_default();
    assert!(page("wavefall").contains(r"wavefall\-doctor(1)") && page("wavefall-doctor").contains(r"\-\-baseline"));
    assert_eq!(page("wavefall-trial"), "");
    desk.run("demo --man-pages man").fails(2, &["cannot be used with"]);
}

#[test]
fn managed_a_file_that_a_file_manager_cannot_open_is_explained_in_the_window() {
    let desk = Desk::new().with_display();
    desk.write("empty.cu8", "");
    let arguments = desktop_entry("Exec").strip_prefix("wavefall").unwrap().replace("%f", "empty.cu8");
    let session = Session::start(desk, &arguments);
    session.wait_for_title("No source");
    session.read("empty.cu8");
    session.close();
}
