//! `--completions` and `--man-pages`, made from the definition of the command line.
//!
//! They are options because a new command would hide a recording of the same name.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use super::print;
use crate::formats::output::Output;

#[derive(clap::Args)]
#[command(next_help_heading = "Installing")]
#[group(id = "generate")]
pub struct Arguments {
    /// Print the script that completes commands and options in this shell
    #[arg(long, value_name = "SHELL", exclusive = true)]
    completions: Option<Shell>,
    /// Write a man page for each command into this folder
    #[arg(long, value_name = "DIR", exclusive = true)]
    man_pages: Option<PathBuf>,
}

/// Writes the completions or the man pages. Returns `None` if neither option was given.
pub fn run(arguments: &Arguments, definition: fn() -> Command) -> Option<Result<()>> {
    match (arguments.completions, &arguments.man_pages) {
        (Some(shell), _) => Some(print(completions(shell, &definition()).trim_end())),
        (_, Some(folder)) => Some(write_man_pages(folder, definition())),
        _ => None,
    }
}

/// clap_complete's scripts for zsh and fish expect a command, where we may have a SOURCE. They are mended here.
fn completions(shell: Shell, definition: &Command) -> String {
    // zsh would take a command's name for SOURCE.
    let options = definition.get_arguments().filter(|argument| !(shell == Shell::Zsh && argument.is_positional()));
    // The hidden commands would be offered too.
    let commands = || definition.get_subcommands().filter(|command| !command.is_hide_set());
    let mut offered = Command::new("wavefall").version(env!("CARGO_PKG_VERSION")).args(options).subcommands(commands());
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut offered, "wavefall", &mut script);
    let mut script = String::from_utf8_lossy(&script).into_owned();
    match shell {
        // Offer files as well as commands, and the viewer's options after a file.
        Shell::Zsh => {
            if let Some(end_of_commands) = script.rfind("        esac\n") {
                script.insert_str(end_of_commands, "(*)\n_wavefall && ret=0\n;;\n");
            }
            script.replace(":_wavefall_commands\"", ":{_wavefall_commands; _files}\"")
        }
        // The viewer's options are offered until there is a command, and not just until the first word.
        Shell::Fish => {
            let names = commands().map(Command::get_name).collect::<Vec<_>>().join(" ");
            script
                .replace("__fish_wavefall_needs_command\" -l", &format!("not __fish_seen_subcommand_from {names}\" -l"))
        }
        _ => script,
    }
}

fn write_man_pages(folder: &Path, definition: Command) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    let mut definition = definition.disable_help_subcommand(true);
    definition.build();
    for command in definition.get_subcommands().filter(|command| !command.is_hide_set()).chain([&definition]) {
        // The short usage line replaces a synopsis that would list every option.
        let usage = command.clone().render_usage().to_string().replace("Usage:", "");
        let page =
            Man::new(command.clone().override_usage(usage)).source(concat!("Wavefall ", env!("CARGO_PKG_VERSION")));
        Output::new(&folder.join(page.get_filename()), &[])?.write(|file| Ok(page.render(file)?))?;
    }
    Ok(())
}
