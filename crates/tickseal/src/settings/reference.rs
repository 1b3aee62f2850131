//! `docs/reference/settings.md`, made of what `serve --help` says.

use clap::Arg;

use super::{is_list, is_switch, name, serve_command, value_name};

const INTRODUCTION: &str = "\
<!-- Generated: cargo run -- config --reference > docs/reference/settings.md -->
# Settings

These are the flags of `tickseal serve`. Each is also [a variable and a key in a file](server.md#settings):
`--http-port` is `TICKSEAL_HTTP_PORT` and `http-port`. One that is followed by … may be given several times.
";

pub(crate) fn markdown() -> String {
    let serve = serve_command();
    let mut flags: Vec<_> = serve.get_arguments().filter(|flag| !flag.is_hide_set()).collect();
    flags.sort_by_key(|flag| (flag.get_help_heading().is_some(), flag.get_display_order()));
    let mut page = INTRODUCTION.to_owned();
    for section in flags.chunk_by(|a, b| a.get_help_heading() == b.get_help_heading()) {
        let heading = section[0].get_help_heading().unwrap_or("General");
        page += &format!("\n## {heading}\n\n| Flag | Default | Meaning |\n|---|---|---|\n");
        page.extend(section.iter().copied().map(row));
    }
    page
}

fn row(flag: &Arg) -> String {
    let (meaning, described) = help(flag);
    let default = match flag.get_default_values().first() {
        Some(value) if !is_switch(flag) => format!("`{}`", value.display()),
        _ => described.unwrap_or_default(),
    };
    let choices = flag.get_possible_values();
    let choices: Vec<_> = choices.iter().map(|choice| choice.get_name()).collect();
    let value = match choices.as_slice() {
        _ if is_switch(flag) => String::new(),
        [] => format!(" {}", value_name(flag)),
        choices => format!(" {}", choices.join("\\|")),
    };
    let more = if is_list(flag) { " …" } else { "" };
    let meaning = meaning.replace('|', "\\|").replace('*', "\\*").replace('<', "\\<");
    format!("| `--{}{value}`{more} | {default} | {meaning}. |\n", name(flag))
}

/// A flag's help, and apart from it any default that it describes in words.
pub(super) fn help(flag: &Arg) -> (String, Option<String>) {
    let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
    match help.strip_suffix(']').and_then(|help| help.split_once(" [default: ")) {
        Some((meaning, default)) => (meaning.to_owned(), Some(default.to_owned())),
        None => (help, None),
    }
}
